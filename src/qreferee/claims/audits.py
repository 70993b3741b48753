"""Parity audits. They read the ledgers of what really ran, not what the protocol promised."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from qreferee.claims.claim import listed
from qreferee.evaluation.parity import Parity
from qreferee.evaluation.series_arm import memory_faults
from qreferee.evaluation.variant import Variant
from qreferee.findings import Audit

if TYPE_CHECKING:
    import pandas as pd

_SPLIT = ["dataset", "seed", "fold", "size"]


def _audit(name: str, fits: "pd.DataFrame", broken: "pd.Series", kept: str, fault: str) -> Audit:
    if not broken.any():
        return Audit(name=name, passed=True, detail=kept)
    arms = listed(sorted(set(fits.loc[broken, "arm"])))
    return Audit(name=name, passed=False, detail=f"{fault}: {arms}, in {broken.sum()} cells.")


def parity_audits(
    fits: "pd.DataFrame", variants: Iterable[Variant], parity: Parity, subjects: Sequence[Variant]
) -> list[Audit]:
    """Audit fitted cells against each other and against the declared budget.

    `subjects` are the variants under test. An audit that has nothing to compare is left out.
    """
    by_name = {variant.name: variant for variant in variants}

    def of_variant(attribute: str) -> "pd.Series":
        return fits["variant"].map({name: getattr(v, attribute) for name, v in by_name.items()})

    fits = fits.assign(size=of_variant("train_size").fillna(0))
    # Arms may be compared across ranks, and challengers may have more columns than the others.
    inputs = [*_SPLIT, of_variant("rank").fillna(0), of_variant("flags_gaps")]
    other_rows = fits.groupby(_SPLIT)["rows_digest"].transform("nunique") > 1
    other_inputs = fits.groupby(inputs)["inputs_digest"].transform("nunique") > 1
    declared = of_variant("declared_trials").fillna(0)
    unaudited = f" The trials of {declared.astype(bool).sum():,} more are only declared."
    is_subject = fits["variant"].isin([variant.name for variant in subjects])
    subject_rows = fits["fitted_rows"].where(is_subject).groupby([fits[key] for key in _SPLIT])
    return [
        _audit(
            "same inputs",
            fits,
            other_rows | other_inputs,
            "In each split all arms were tuned on the same rows, and matched arms on the same "
            "preprocessed columns.",
            "Arms were tuned on different rows",
        ),
        _audit(
            "equal rows",
            fits,
            ~is_subject & (fits["fitted_rows"] < subject_rows.transform("max")),
            "No rival was fitted on fewer rows than the arm under test.",
            "A rival's max_rows gave it fewer rows than the arm under test",
        ),
        _audit(
            "same trials",
            fits,
            (fits["trials"] != parity.trials) | (declared > parity.trials),
            f"Each of {(declared == 0).sum():,} cells had {parity.trials} tuning trials."
            + unaudited * bool(declared.any()),
            f"The number of trials was not {parity.trials}",
        ),
        _audit(
            "tuned rivals",
            fits,
            of_variant("is_untuned_rival"),
            "No rival had all its usual parameters fixed.",
            "All the usual parameters were fixed, so trials tuned nothing",
        ),
        *_matched_audits(
            fits.assign(
                family=of_variant("family"),
                role=of_variant("role"),
                allowed=of_variant("width"),
                shell=of_variant("fixed")
                .map(lambda keys: keys.get("code", ""))
                .where(of_variant("family") == "shell", ""),
            )[of_variant("is_matched")],
            parity,
        ),
    ]


def _matched_audits(fits: "pd.DataFrame", parity: Parity) -> Iterator[Audit]:
    """What the arms of one family must share beyond their rows and trials."""
    matched = fits[fits.groupby("family")["variant"].transform("nunique") > 1]
    if matched.empty:
        return
    if not (maps := matched[matched["family"] == "features"]).empty:
        limits, limit = maps["allowed"], listed(sorted(set(maps["allowed"])))
        allowed = f"exactly {limit}" if parity.width else f"at most {limit}"
        yield _audit(
            "same width",
            maps,
            maps["width"] != limits if parity.width else maps["width"] > limits,
            f"Every matched arm gave the readout {allowed} columns.",
            f"The readout was not given {allowed} columns",
        )
    if not (trained := matched[matched["family"] == "trained"]).empty:
        circuits = trained["width"].where(trained["role"] == "quantum")
        most = circuits.groupby([trained[key] for key in (*_SPLIT, "allowed")]).transform("max")
        yield _audit(
            "same parameters",
            trained,
            (trained["role"] == "classical") & (trained["width"] < most),
            "Every matched rival trained at least as many parameters as the circuit.",
            "A matched rival trained fewer parameters than the circuit",
        )
    readouts = matched.groupby("family")["readout"].first()
    yield _audit(
        "same readout",
        matched,
        matched.groupby([*_SPLIT, "family", "shell"])["readout"].transform("nunique") > 1,
        f"Matched arms were fitted alike: {'; '.join(readouts)}.",
        "The readout or the training differed",
    )
    ran = {text: Variant.model_validate_json(text) for text in set(matched["definition"])}
    if any(variant.memory is not None for variant in ran.values()):
        denied = [text for text, variant in ran.items() if memory_faults(variant, parity)]
        yield _audit(
            "same memory",
            matched,
            matched["definition"].isin(denied),
            "Every rival tuned its window, leaky averages and classical block over the same "
            "ranges, and no matched arm went outside them.",
            "The memory stage differed",
        )


def unsound_twins(fits: "pd.DataFrame", subject: Variant, twins: Iterable[Variant]) -> list[str]:
    """The twins that are constant or read fewer inputs than the circuit, and so prove nothing."""

    def inputs_read(variant: Variant) -> float:
        recorded = fits.loc[fits["variant"] == variant.name, "diagnostics"].unique()
        return max(json.loads(text).get("inputs_read", float("inf")) for text in recorded)

    read = {twin.arm: inputs_read(twin) for twin in twins}
    # What a device read is not known, so its twins are held to the best of them.
    is_measured = subject.declaration.reads == "row_ids"
    needed = max([1, *(read.values() if is_measured else [inputs_read(subject)])])
    return [arm for arm, count in read.items() if count < needed]
