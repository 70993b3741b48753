"""The word for how a finding came out."""

from qreferee.findings import Finding

_OF_SELF_CHECKS = {"supported": "passed", "unsupported": "failed"}


def outcome_of(finding: Finding) -> str:
    """Its verdict. A self-check passes or fails, so that nobody takes it for a result."""
    words = _OF_SELF_CHECKS if finding.self_check else {}
    return words.get(finding.verdict, finding.verdict)
