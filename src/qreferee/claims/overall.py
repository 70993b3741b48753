"""How the verdicts of a claim's slices make one verdict."""

from collections.abc import Sequence
from typing import Literal

from qreferee.findings import Slice
from qreferee.statistics.verdicts import Ruling, overall_ruling

# signed: mixed if one slice holds and another is reversed. unsigned: mixed if one holds and
# another fails. every: one failure refutes the claim. some: one success proves it.
Combination = Literal["signed", "unsigned", "every", "some"]


def overall(slices: Sequence[Slice], combination: Combination) -> Ruling:
    held, failed = (
        [piece for piece in slices if piece.verdict == verdict]
        for verdict in ("supported", "unsupported")
    )
    if combination == "every" and failed:
        return _decided_by(failed[0])
    if len(slices) == 1:
        return Ruling(slices[0].verdict, slices[0].reason)
    if combination == "some" and held:
        return _decided_by(held[0])
    if combination == "unsigned" and held and failed:
        tally = f"it holds in {len(held)} of {len(slices)} comparisons and fails in {len(failed)}"
        return Ruling("mixed", tally)
    signed = combination == "signed"
    return overall_ruling((piece.verdict, piece.ci_high if signed else None) for piece in slices)


def _decided_by(piece: Slice) -> Ruling:
    return Ruling(piece.verdict, f"on {piece.label}, {piece.reason}")
