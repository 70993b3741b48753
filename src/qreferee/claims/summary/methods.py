"""The methods paragraph and the caveats, written from what ran."""

from qreferee.claims.claim import listed
from qreferee.claims.evidence import Evidence
from qreferee.claims.summary.naming import introduced
from qreferee.claims.summary.series_methods import series_intervals, series_sampling


def methods(evidence: Evidence, draft: bool) -> str:
    experiment, parity = evidence.experiment, evidence.experiment.parity
    train = evidence.cells.groupby("dataset")["train_rows"].min()
    data = [
        introduced(
            evidence,
            name,
            f"{train[name]:,} training and {len(evidence.test_rows(name)):,} test rows",
        )
        for name in evidence.datasets
    ]
    arms = [
        f"{name} ({arm.declaration.label}, {'naive ' * arm.naive}{arm.role})"
        for name, arm in experiment.arms.items()
    ]
    ranks = experiment.sweep.rank
    reduced = f" and reduced to {listed(ranks)} principal components" if ranks else ""
    width = f"exactly {parity.width}" if parity.width else f"at most {parity.max_width}"
    seeds = parity.tuning_seeds
    once = f", once, on seeds that score nothing ({listed(seeds)})" if seeds else ""
    return " ".join(
        [
            f"We compared {listed(arms)} on {listed(data)}, by {evidence.metric.label}.",
            "The study is a draft: its test rows were carved from the development data, and the "
            "held-back rows are unscored."
            if draft
            else "Protocol, seeds, data and source were frozen before test rows were scored.",
            series_sampling(evidence)
            if experiment.on_series
            else f"Each of {len(experiment.seeds)} seeds redrew the training and validation rows "
            "and the models, while the test rows stayed fixed.",
            f"Inputs were preprocessed on training rows alone{reduced}, alike for all arms.",
            f"Each arm{' not marked naive' * any(arm.naive for arm in experiment.arms.values())} "
            f"had {parity.trials} tuning trials on validation rows, with Optuna's TPE "
            f"sampler{once}.",
            f"Quantum, classical and control arms gave {width} features to one ridge readout, "
            f"whose penalty was chosen from {len(parity.penalties)} values between "
            f"{min(parity.penalties):g} and {max(parity.penalties):g}"
            f"{' and which was then refitted on training and validation rows' * parity.refit}.",
            series_intervals(evidence)
            if experiment.on_series
            else "Gaps are paired by seed and row. Their 95% intervals use Student's t on the sum "
            "of the variances over seeds and over test rows, with Satterthwaite's degrees of "
            "freedom.",
            "A claim against several rivals takes the largest p and reports the smallest gap.",
        ]
    )


def caveats(evidence: Evidence) -> list[str]:
    experiment = evidence.experiment
    said = [source.caveat() for source in experiment.datasets.values()]
    for name, variants in experiment.all_variants.items():
        cells = evidence.cells[evidence.cells["arm"] == name]
        model = variants[0].typical_model
        if note := model.caveat():
            said.append(f"Arm {name}: {note}")
        limit = getattr(model, "max_rows", None)
        if limit and (cells["train_rows"] > limit).any():
            said.append(
                f"Arm {name} was trained on only {limit:,} of up to {cells['train_rows'].max():,} "
                "training rows, its max_rows."
            )
    if experiment.parity.tuning_seeds:
        said.append("Each arm was tuned once, so intervals leave out the luck of its search.")
    if naive := [name for name, arm in experiment.arms.items() if arm.naive]:
        subject = f"Arms {listed(naive)} break" if naive[1:] else f"Arm {naive[0]} breaks"
        said.append(f"{subject} parity on purpose.")
    return list(dict.fromkeys(filter(None, said)))
