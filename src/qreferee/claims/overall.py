"""How the verdicts of a claim's slices make one verdict."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from qreferee.claims.counting import all_of
from qreferee.findings import Slice, Verdict
from qreferee.statistics.verdicts import Ruling

# signed: mixed if one slice holds and another is reversed. unsigned: mixed if one holds and
# another fails. every: one failure refutes the claim. some: one success proves it.
Combination = Literal["signed", "unsigned", "every", "some"]

_OUTCOMES: dict[Verdict, str] = {
    "supported": "holds",
    "unsupported": "fails",
    "mixed": "goes both ways",
    "inconclusive": "stays open",
    "not tested": "was not put to the test",
}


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
    holds = f"it holds in {len(held)} of {len(slices)} comparisons"
    if combination == "unsigned" and held and failed:
        return Ruling("mixed", f"{holds} and fails in {len(failed)}")
    counts = Counter(piece.verdict for piece in slices)
    if counts["not tested"] == len(slices):
        return Ruling("not tested", "no comparison was made")
    if len(counts) == 1:
        verdict = slices[0].verdict
        return Ruling(verdict, f"it {_OUTCOMES[verdict]} in {all_of(len(slices), 'comparison')}")
    reversals = sum(piece.ci_high is not None and piece.ci_high < 0 for piece in slices)
    if combination == "signed" and held and reversals:
        return Ruling("mixed", f"{holds} and is reversed in {reversals}")
    *most, last = (f"{said} in {counts[each]}" for each, said in _OUTCOMES.items() if counts[each])
    return Ruling("inconclusive", f"of {len(slices)} comparisons, it {', '.join(most)} and {last}")


def _decided_by(piece: Slice) -> Ruling:
    return Ruling(piece.verdict, f"on {piece.label}, {piece.reason}")
