"""Parity audits. They read the ledgers of what really ran, not what the protocol promised."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from qreferee.claims.claim import listed
from qreferee.evaluation.parity import Parity
from qreferee.evaluation.series_arm import memory_faults
from qreferee.evaluation.variant import Variant
from qreferee.findings import Audit

if TYPE_CHECKING:
    import pandas as pd


def _audit(name: str, cells: "pd.DataFrame", broken: "pd.Series", kept: str, fault: str) -> Audit:
    if not broken.any():
        return Audit(name=name, passed=True, detail=kept)
    arms = listed(sorted(set(cells.loc[broken, "arm"])))
    return Audit(name=name, passed=False, detail=f"{fault}: {arms}, in {broken.sum()} cells.")


def parity_audits(
    cells: "pd.DataFrame", variants: Iterable[Variant], parity: Parity
) -> list[Audit]:
    """Audit fitted cells against each other and against the declared budget."""
    by_name = {variant.name: variant for variant in variants}
    # Arms may be compared across ranks; within one, they must have been handed the same rows.
    rank = cells["variant"].map({name: v.rank or 0 for name, v in by_name.items()})
    versions = cells.groupby(["dataset", "seed", rank])["inputs_digest"].transform("nunique")
    matched = cells[cells["variant"].map({name: v.is_matched for name, v in by_name.items()})]
    width, limit = matched["width"], parity.columns
    allowed = f"exactly {limit}" if parity.width else f"at most {limit}"
    declared = cells["variant"].map({n: v.declared_trials or 0 for n, v in by_name.items()})
    unaudited = f" The trials of {declared.astype(bool).sum():,} more are only declared."
    audits = [
        _audit(
            "same inputs",
            cells,
            versions > 1,
            "On each data set and seed, all arms were tuned on the same preprocessed rows.",
            "Arms were tuned on different rows",
        ),
        _audit(
            "same trials",
            cells,
            (cells["trials"] != parity.trials) | (declared > parity.trials),
            f"Each of {(declared == 0).sum():,} cells completed {parity.trials} tuning trials."
            + unaudited * bool(declared.any()),
            f"The number of trials was not {parity.trials}",
        ),
        _audit(
            "tuned rivals",
            cells,
            cells["variant"].map({name: v.is_untuned_rival for name, v in by_name.items()}),
            "No rival had all its usual parameters fixed.",
            "All the usual parameters were fixed, so trials tuned nothing",
        ),
        _audit(
            "same width",
            matched,
            width != limit if parity.width else width > limit,
            f"Every matched arm gave the readout {allowed} columns.",
            f"The readout was not given {allowed} columns",
        ),
        _audit(
            "same readout",
            matched,
            matched["readout_digest"] != matched["readout_digest"].max(),
            f"Every matched arm had one ridge readout, with {len(parity.penalties)} penalties.",
            "The readout differed",
        ),
    ]
    if any(variant.memory is not None for variant in by_name.values()):
        ran = {text: Variant.model_validate_json(text) for text in set(matched["definition"])}
        denied = [text for text, variant in ran.items() if memory_faults(variant, parity)]
        audits.append(
            _audit(
                "same memory",
                matched,
                matched["definition"].isin(denied),
                "Every rival tuned its window, leaky averages and classical block over the same "
                "ranges, and no matched arm went outside them.",
                "The memory stage differed",
            )
        )
    return audits
