"""The qbm study: in full against Ruge Lin's published results, and in miniature."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from ruamel.yaml import YAML
from support.projects import analysis_of, published, qreferee, run_here, write_study

from qreferee.protocol.freeze import amend_study, freeze_study
from qreferee.running.run import plan_run
from qreferee.store.artifacts import read_artifact

QBM = YAML(typ="safe").load(Path(__file__).parents[2] / "config" / "qbm.yaml")
COMMITMENT = "8183f2b81995541577ff3267eb2b7a7ed520f899d965e6e1d2b055a1b8471b16"
ARM = ["method", "initialization", "representation"]


def miniature(project, ensemble=(), training=(), **replaced):
    shrunk = {
        "ensemble": QBM["ensemble"] | {"spins": 8, "confirmatory_instances": 6} | dict(ensemble),
        "training": QBM["training"] | {"parameter_seeds": [0, 19], "max_states": 30},
        "longer_budget": 60,
    }
    shrunk["training"] |= dict(training)
    return write_study(project, "qbm", QBM, **shrunk | replaced)


def stored(study, name):
    paths = (study.results / "artifacts" / name).glob("*.parquet")
    return pd.concat(read_artifact(path).to_pandas() for path in paths)


def table(analysis, name):
    (found,) = (table for table in analysis.exhibits.tables if table.name == name)
    return pd.DataFrame(found.rows, columns=[column.heading for column in found.columns])


def test_a_draft_runs_the_engineering_instances_alone(tmp_path):
    study = miniature(tmp_path)
    run_here(study)
    engineering = [f"ising_engineering_0{number}" for number in range(1, 5)]
    scores, claims = published(study, "scores"), published(study, "claims")
    assert stored(study, "instances").instance_id.tolist() == engineering
    assert sorted(set(scores.dataset)) == engineering and len(scores) == 4 * 12 * 2
    assert set(scores.role) == {"treatment", "control", "reference"}
    assert len(stored(study, "states")) == (scores.final_step + 1).sum()
    assert claims.claim.tolist() == ["H1", "H2", "H3"] and claims.exploratory.all()
    rates = scores.groupby("arm").score.mean()
    assert_allclose(claims.estimate, rates[claims.arm].values - rates[claims.control].values)
    assert analysis_of(study).exhibits.numbers["study verdict"] == "none"

    stricter = QBM["claims"] | {"H1": QBM["claims"]["H1"] | {"min_effect": 0.5}}
    pending = plan_run(miniature(tmp_path, claims=stricter)).pending()
    assert [job.stage for job in pending] == ["analyse", "format_tables", "figures", "report"]

    freeze = freeze_study(miniature(tmp_path, {"engineering_instances": 2}))
    details = [alarm["detail"] for alarm in freeze.plan.alarms]
    assert "Drafts had already used 2 of the 6 confirmatory seeds." in details


def test_a_changed_study_is_no_reproduction_and_its_traps_are_replayed(tmp_path):
    loose = {"min_dominant_probability": 0, "max_pstar": 1, "min_fisher_condition": 1}
    training = {"trap": loose | {"max_gradient_ratio": 100}, "replay": {"max_states": 300}}
    study = miniature(tmp_path, training=training)
    freeze_study(study)
    run_here(study)
    analysis, scores = analysis_of(study), published(study, "scores")
    assert scores.dataset.str.startswith("ising_confirmatory").all()
    assert [alarm.name for alarm in analysis.alarms].count("not reproduced") == 2
    assert "reproduction" not in " ".join([analysis.headline, *analysis.caveats])
    traps = scores[scores.arm == "adam/target_biased/full"].boundary_trap.sum()
    assert traps > 0 and table(analysis, "replays").Traps.tolist() == [traps] * 3
    assert len(stored(study, "replay_states")) == (stored(study, "replays").final_step + 1).sum()

    miniature(tmp_path, training=training, preparation={"max_ratio": 0.9})
    assert amend_study(study, "Loosen the ratio.").record["exploratory"] == ["H1", "H2", "H3"]


def test_a_users_own_study_of_32_spins(tmp_path):
    claim = QBM["claims"]["H3"] | {"graph": "full"}
    training = {"graphs": ["chain", "full"], "arms": QBM["training"]["arms"][2:], "max_states": 10}
    study = miniature(
        tmp_path,
        {"spins": 32, "engineering_instances": 2},
        training,
        claims={"mine": claim},
        preparation={"graph": "chain"},
        reproduces=None,
        secondary=None,
        longer_budget=None,
    )
    run_here(study)
    assert stored(study, "instances").spins.tolist() == [32, 32]
    assert len(published(study, "scores")) == 2 * 2 * 2
    report = (study.results / "report.html").read_text()
    assert "upper bounds" in report
    assert "reproduc" not in report and "Ruge Lin" not in report


@pytest.fixture(scope="module")
def theirs(mirror):
    return mirror / "qbm"


@pytest.fixture(scope="module")
def study(theirs, tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("frozen"), "qbm", QBM)
    freeze_study(study)
    run_here(study)
    return study


class TestFrozenInFull:
    def test_every_trajectory_and_count(self, study, theirs):
        key, names = [*ARM, "dataset", "seed"], {"graph": ARM[2], "instance_id": "dataset"}
        scores = published(study, "scores").set_index(key).sort_index()
        outcomes = pd.read_csv(theirs / "trajectory_outcomes.csv").rename(columns=names)
        outcomes = outcomes.set_index(key).sort_index()
        assert scores.index.equals(outcomes.index)
        assert_array_equal(scores.score, outcomes.success)
        cells = pd.read_csv(theirs / "aggregate.csv").rename(columns=names).set_index(ARM)
        assert_array_equal(scores.groupby(ARM).score.sum()[cells.index], cells.successes)

    def test_primary_effects(self, study, theirs):
        claims, effects = published(study, "claims"), pd.read_csv(theirs / "primary_effects.csv")
        assert claims.claim.tolist() == effects.id.tolist()
        assert (claims.verdict == "supported").all() and not claims.exploratory.any()
        for ours, column in {
            "estimate": "point_difference",
            "min_effect": "minimum_effect",
            "ci_low": "raw_ci_low",
            "ci_high": "raw_ci_high",
            "p_value": "raw_bootstrap_pvalue",
            "p_adjusted": "holm_adjusted_pvalue",
            "holm_low": "holm_ci_low",
            "holm_high": "holm_ci_high",
        }.items():
            assert_allclose(claims[ours], effects[column], rtol=0, atol=1e-12, err_msg=ours)

    def test_secondary_effects(self, study, theirs):
        ours = table(analysis_of(study), "secondary_effects")
        effects = pd.read_csv(theirs / "secondary_effects.csv")
        assert_allclose(ours.Gain[:3], effects.point_difference, rtol=0, atol=1e-12)
        intervals = effects[["ci_low", "ci_high"]]
        assert_allclose(ours.Interval[:3].tolist(), intervals, rtol=0, atol=1e-12)
        assert_allclose(ours.Gain[3:] * 120, [4 - 1, 21 - 1, 43 - 1, 84 - 14])

    def test_overall_verdict(self, study, theirs):
        numbers = analysis_of(study).exhibits.numbers
        results = json.loads((theirs / "hypothesis_results.json").read_text())
        assert numbers["study verdict"] == results["status"].lower()
        assert numbers["eligible traps"] == results["full_target_biased_adam_boundary_traps"]
        for ours, name in (("entries", "angle"), ("cnots", "cnot")):
            ratio = results[f"median_{name}_ratio_problem_tree_to_full"]
            assert numbers[f"preparation {ours} ratio"] == pytest.approx(ratio, abs=1e-12)

    def test_exploratory_findings(self, study):
        analysis = analysis_of(study)
        second = table(analysis, "exploratory_effects").query("Claim == 'H2'")
        assert_allclose(second.Gain * 120, [22, 10, 15, 22])
        assert [low > 0 for low, _ in second.Interval] == [True, False, False, True]
        endings = table(analysis, "exploratory_endings")
        assert endings.Found[4:8].tolist() == [20, 44, 54, 84]
        assert endings["Near trap"][7] == 35
        conditions = table(analysis, "trap_conditions")
        assert conditions.iloc[7, 2:].tolist() == [35, 36, 36, 36, 0, 36]
        assert endings.Condition[7] == pytest.approx(9.62e5, rel=1e-3)
        assert (table(analysis, "traps").Traps[8:] == "not applicable").all()

    def test_the_report_credits_the_original_and_verifies(self, study):
        report = (study.results / "report.html").read_text()
        assert "This is a reproduction of Ruge Lin" in report and COMMITMENT in report
        assert "This run reproduces all 12 published success counts." in report
        assert not analysis_of(study).alarms
        verified = qreferee(study.project, "verify", "qbm")
        assert verified.returncode == 0, verified.stdout


def test_only_the_published_seed_gives_instances_whose_outcomes_are_public(tmp_path):
    def alarms(ensemble):
        base = {key: value for key, value in QBM.items() if key != "reproduces"}
        study = write_study(tmp_path, "copy", base, ensemble=ensemble)
        return [alarm["name"] for alarm in plan_run(study).plan.alarms]

    assert "public outcomes" in alarms(QBM["ensemble"])
    assert "public outcomes" not in alarms({})
