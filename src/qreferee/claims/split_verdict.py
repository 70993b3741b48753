"""The verdict on a claim that has no sign, and that clearly holds in some slices but not others."""

from qreferee.findings import Finding


def split_if_both(finding: Finding, statement: str) -> Finding:
    """Such a claim is mixed: more data would not settle it."""
    verdicts = [piece.verdict for piece in finding.slices]
    held, failed = verdicts.count("supported"), verdicts.count("unsupported")
    if not (held and failed):
        return finding
    sentence = (
        f"The claim that {statement} is mixed: it holds in {held} of {len(verdicts)} comparisons "
        f"and fails in {failed}."
    )
    return finding.model_copy(update={"verdict": "mixed", "sentence": sentence})
