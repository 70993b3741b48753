"""What does and does not change a study's keys."""

import pytest
from support.projects import TINY, write_study

from qreferee.protocol import supervised_jobs
from qreferee.protocol.seeds import derive_seed
from qreferee.running.run import plan_run
from qreferee.store.engines import engine_digest
from qreferee.store.stage_table import stage_files

TYPED = """\
format: 1
question: Does it help?
datasets: {digits: {source: digits}}
seeds: [1, 2]
sweep: {rank: [6], policy: [fixed]}
metric: accuracy
parity: {width: 18, trials: 2, penalties: [1e-8, 0.1]}
arms:
  ising: {role: quantum, model: ising, n_qubits: 3, family: chain}
  rff: {role: classical, model: rff, search: {gamma: {low: 0.1, high: 1}}}
claims:
  advantage: {kind: superiority, arm: ising, against: [rff]}
"""


def keys(study):
    return {job.key: job.stage for job in plan_run(study).plan.jobs}


def changed_stages(tmp_path, **replaced):
    before, after = keys(write_study(tmp_path)), keys(write_study(tmp_path, **replaced))
    return {stage for key, stage in after.items() if key not in before}


@pytest.mark.parametrize(
    "saved",
    [
        TYPED.replace("\n", "\r\n").encode(),
        TYPED.encode("utf-8-sig"),
        TYPED.encode("utf-16"),
        f"# My study\n\n---\n{TYPED}\n\n".encode(),
        TYPED.replace("1e-8", "0.00000001").encode(),
        TYPED.replace("against: [rff]", "against: rff").encode(),
        TYPED.replace("metric: accuracy", "Metric: Accuracy").encode(),
        TYPED.replace("source: digits", "Source: DIGITS").encode(),
        TYPED.replace("[fixed]", "[Fixed]").encode(),
        TYPED.replace("kind: superiority", "KIND: Superiority").encode(),
        TYPED.replace(
            "role: quantum, model: ising, n_q", "Role: Quantum, Model: Ising, N_Q"
        ).encode(),
        TYPED.replace("{gamma: {low", "{Gamma: {Low").encode(),
    ],
    ids=range(12),
)
def test_how_a_protocol_is_saved_changes_no_key(tmp_path, saved):
    study = write_study(tmp_path)
    study.protocol.write_text(TYPED)
    expected = keys(study)
    study.protocol.write_bytes(saved)
    assert keys(study) == expected


def test_a_threshold_changes_only_analysis_and_presentation(tmp_path):
    claims = {"advantage": TINY["claims"]["advantage"] | {"min_effect": 0.05}}
    assert changed_stages(tmp_path, claims=claims) == {
        "analyse",
        "format_tables",
        "figures",
        "report",
    }


def test_spelling_out_a_default_refits_nothing(tmp_path):
    arms = TINY["arms"] | {"ising": TINY["arms"]["ising"] | {"steps": 4}}
    assert "tune" not in changed_stages(tmp_path, arms=arms)


def test_the_order_of_seeds_refits_nothing(tmp_path):
    assert "tune" not in changed_stages(tmp_path, seeds=[2, 1])


def test_a_budget_change_retunes_but_keeps_the_data(tmp_path):
    changed = changed_stages(tmp_path, parity={"width": 18, "trials": 3})
    assert "tune" in changed
    assert not changed & {"materialize", "prepare"}


def test_tuning_is_never_handed_test_rows(tmp_path):
    jobs = plan_run(write_study(tmp_path)).plan.of_stage("tune")
    assert {ref.partition("/")[0] for job in jobs for ref in job.inputs} == {"development", "seeds"}


def test_a_seed_is_the_start_of_its_names_sha256():
    assert derive_seed("abc") == 0xBA7816BF >> 1


def test_editing_a_simulator_retunes_only_the_arms_that_use_it(tmp_path, monkeypatch):
    def tuning(study):
        jobs = plan_run(study).plan.of_stage("tune")
        return {job.parameters["variants"][0]["arm"]: job.key for job in jobs}

    before = tuning(write_study(tmp_path))
    assert not any("simulators/ising" in file.as_posix() for file in stage_files("tune"))
    for engine, retuned in (("simulators/ising", {"ising"}), ("simulators/photonic", set())):
        monkeypatch.setattr(
            supervised_jobs,
            "engine_digest",
            lambda name, edited=engine: "edited" if name == edited else engine_digest(name),
        )
        after = tuning(write_study(tmp_path))
        assert {arm for arm in before if before[arm] != after[arm]} == retuned
