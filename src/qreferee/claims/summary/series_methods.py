"""The sentences of the methods paragraph that are particular to time series."""

from qreferee.claims.claim import listed
from qreferee.claims.evidence import Evidence
from qreferee.evaluation.memory import MemoryRanges
from qreferee.models.contract import Choice, Range


def _generated(evidence: Evidence) -> set[bool]:
    return {"independent" in evidence.sampling(name) for name in evidence.experiment.datasets}


def _spelled(space: Range | Choice) -> str:
    if isinstance(space, Choice):
        return " or ".join(map(str, space.choices))
    return f"{space.low:g} to {space.high:g}"


def _redraws(evidence: Evidence) -> list[str]:
    """Series whose first draw diverged say so in the names of their rows."""
    found = []
    for name, rows in evidence.scored.items():
        seeds = rows.loc[rows["row_id"].str.contains(r"/seed\d+/attempt[1-9]"), "seed"].unique()
        found += [f"{name} with seed {seed}" for seed in seeds]
    return found


def series_sampling(evidence: Evidence) -> str:
    experiment = evidence.experiment
    spaces = (experiment.parity.memory or MemoryRanges()).spaces
    window, averages, rate, block = map(_spelled, spaces.values())
    redraws = _redraws(evidence)
    return (
        "Washout, training, validation and test rows follow each other in time, with a gap of the "
        f"horizon between parts. Each of {len(experiment.seeds)} seeds redrew the models"
        f"{' and every generated series' * (True in _generated(evidence))}. "
        + f"A draw that diverged was replaced by the next, for {listed(redraws or [''])}. "
        * bool(redraws)
        + f"All arms were offered one memory stage: a window of {window} steps, {averages} leaky "
        f"averages of their features (the first at a rate of {rate}), and {block} steps of the "
        "input given straight to the readout."
    )


def repeats_and_rule(evidence: Evidence) -> tuple[str, str]:
    """What an interval takes as independent repeats, and whose degrees of freedom it uses."""
    if evidence.experiment.seeds_share_searches:
        return "searches", "Banerjee's"
    return "seeds", "Satterthwaite's"


def series_intervals(evidence: Evidence) -> str:
    repeats, rule = repeats_and_rule(evidence)
    sentences = {
        True: f"On a generated series the {repeats} are independent replicates, and 95% intervals "
        "use the paired t test over them.",
        False: f"On a recorded series, 95% intervals use Student's t on the variance over "
        f"{repeats} plus a long-run (HAC) variance over test rows, with {rule} degrees of "
        "freedom.",
    }
    return " ".join(text for kind, text in sentences.items() if kind in _generated(evidence))
