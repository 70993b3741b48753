import re

from support.projects import TINY, analysis_of, run_here, write_study
from support.worlds import world

from qreferee.claims.summary.alarms import alarms
from qreferee.claims.summary.overview import overview
from qreferee.claims.validation import best_on_validation


def test_the_headline_and_score_table_show_the_variant_that_a_claim_would_choose():
    arms = TINY["arms"] | {"ising": TINY["arms"]["ising"] | {"sweep": {"coupling": [0, 1]}}}
    evidence = world(lambda _, v: 1 + v.where.get("coupling", 0), arms=arms, metric="rmse")
    # One wild seed spoils the mean error of coupling 0, but not its mean log error.
    uncoupled, _ = variants = evidence.experiment.variants("digits", "ising")
    ledger = evidence.ledger
    ledger["score"] = ledger["score"].mask(ledger.eval("variant == @uncoupled.name & seed == 1"), 9)
    assert best_on_validation(evidence, "digits", variants) == uncoupled
    shown, score = overview(evidence, draft=True), evidence.mean("digits", uncoupled)
    assert shown.exhibits.numbers["score digits ising rank 6"] == score
    assert f"{score:#.3g} for the quantum arm" in shown.headline


def test_a_rival_that_ties_with_the_linear_arm_is_not_called_weak():
    arms = TINY["arms"] | {
        "linear": {"role": "challenger", "model": "linear", "all_columns": False}
    }

    def weak(error):
        evidence = world(lambda _, v: error if v.arm == "rff" else 56, arms=arms, metric="rmse")
        return [alarm.detail for alarm in alarms(evidence) if alarm.name == "weak rival"]

    assert weak(56.1) == []
    assert re.search(r"rff \(rank 6\) at 6[\d.]+ against 5[\d.]+", weak(65)[0])


def test_a_data_set_that_no_arm_runs_on_is_left_out(tmp_path):
    arms = {name: arm | {"only": {"dataset": ["digits"]}} for name, arm in TINY["arms"].items()}
    datasets = TINY["datasets"] | {"unused": TINY["datasets"]["digits"]}
    study = write_study(tmp_path, arms=arms, datasets=datasets)
    run_here(study)
    analysis = analysis_of(study)
    assert "unused" not in analysis.methods
    assert [panel.title for panel in analysis.exhibits.figures[0].panels] == ["digits"]
