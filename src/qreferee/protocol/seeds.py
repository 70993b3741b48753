"""Seeds derived from names, so that neither order nor any other part of a study moves them."""

from qreferee.store.digests import digest_bytes


def derive_seed(name: str) -> int:
    """The first 31 bits of the name's SHA-256, a range that every library accepts."""
    return int(digest_bytes(name.encode())[:8], 16) >> 1
