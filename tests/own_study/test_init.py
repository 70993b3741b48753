"""From a user's file to a verdict."""

import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support.own_tables import made_up_table, started
from support.projects import analysis_of, published, qreferee, run_here

from qreferee.datasets.registry import parse_source
from qreferee.errors import DataError, ProtocolError
from qreferee.evaluation.metrics import Metric
from qreferee.protocol.freeze import freeze_study
from qreferee.protocol.loading import load_protocol
from qreferee.protocol.low_power import low_power
from qreferee.store.layout import Study

TABLE = made_up_table()
SAVED = {
    "t.csv": lambda path: TABLE.to_csv(
        path, sep=";", decimal=",", index=False, encoding="utf-8-sig"
    ),
    "t.tsv": lambda path: TABLE[::-1].to_csv(path, sep="\t", index=False, lineterminator="\r\n"),
    "t.xlsx": lambda path: TABLE.to_excel(path, index=False, startrow=2),
    "t.parquet": lambda path: TABLE[TABLE.columns[::-1]].to_parquet(path),
}


def scores_of(project, table, **options):
    table.to_csv(project / "t.csv", index=False)
    study = started(project, "t.csv", **options)
    run_here(study)
    return published(study, "scores")


@pytest.fixture(scope="module")
def clean_scores(tmp_path_factory):
    return scores_of(tmp_path_factory.mktemp("clean"), TABLE)


def test_the_protocol_has_every_role_and_learns(clean_scores):
    assert set(clean_scores["role"]) == {"quantum", "control", "classical", "challenger"}
    assert clean_scores.groupby("arm")["score"].mean().max() > 0.7


@pytest.mark.parametrize("file", SAVED)
def test_a_table_saved_another_way_gives_the_same_scores(tmp_path, clean_scores, file):
    SAVED[file](tmp_path / file)
    study = started(tmp_path, file)
    run_here(study)
    pd.testing.assert_frame_equal(published(study, "scores"), clean_scores)


def test_held_back_targets_reach_neither_init_nor_a_draft(tmp_path, clean_scores):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    source = parse_source({"source": "file", "path": "t.csv", "target": "y", "id": "id"})
    held_back = TABLE["id"].isin(source.load(tmp_path, []).query("held_back")["row_id"])
    scrambled = TABLE.assign(y=TABLE["y"].mask(held_back, "unheard of"))
    pd.testing.assert_frame_equal(scores_of(tmp_path, scrambled), clean_scores)


def test_regression_from_arrays(tmp_path):
    z = np.random.default_rng(1).normal(size=(300, 3))
    np.savez(tmp_path / "t.npz", X=z, y=1000 + 50 * np.sin(z[:, 0]) * z[:, 1])
    study = started(tmp_path, "t.npz")
    run_here(study)
    errors = published(study, "scores").groupby("arm")["score"].mean()
    assert errors["kernel_ridge"] < 0.6 * errors["linear"]
    analysis = analysis_of(study)
    assert analysis.headline.startswith("On t, RMSE is")
    assert analysis.findings[0].slices[0].label == "t"


def test_a_series_is_forecast_against_persistence(tmp_path):
    days = pd.date_range("2001-01-01", periods=500)
    wave = np.sin(np.arange(500) / 3) + np.random.default_rng(2).normal(0, 0.05, 500)
    pd.DataFrame({"day": days, "y": wave}).to_csv(tmp_path / "s.csv", index=False)
    study = started(tmp_path, "s.csv", forecast=True, horizon=3)
    run_here(study)
    errors = published(study, "scores").groupby("arm")["score"].mean()
    assert errors["persistence"] == pytest.approx(2 * np.sin(0.5), abs=0.1)
    assert errors["photonic"] < 0.3


def test_init_says_what_it_understood_and_warns_before_the_run(tmp_path):
    TABLE.assign(copy=TABLE["y"], site="here").to_csv(tmp_path / "t.csv", index=False)
    said = qreferee(tmp_path, "init", "mine", "--data", "t.csv", "--target", "Y").stdout
    for expected in ("classification", "240 rows", "'colour'", "Left out 'site'", "low power"):
        assert expected in said
    assert any("leak" in line and "'copy'" in line for line in said.splitlines())

    written = (tmp_path / "config/mine.yaml").read_bytes()
    again = qreferee(tmp_path, "init", "mine", "--data", "t.csv", "--target", "a")
    assert (again.returncode, "already exists" in again.stdout) == (1, True)
    assert (tmp_path / "config/mine.yaml").read_bytes() == written


def test_an_error_names_the_option_that_mends_it(tmp_path):
    TABLE.assign(colour="grün").to_csv(tmp_path / "t.csv", encoding="cp1252")
    with pytest.raises(DataError, match="`--encoding cp1252`"):
        started(tmp_path, "t.csv")
    with pytest.raises(DataError, match=r"which `--target` names\. Did you mean 'colour'"):
        started(tmp_path, "t.csv", "color", encoding="cp1252")


def test_a_path_outside_the_project_is_pointed_out(tmp_path, capsys):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    started(tmp_path / "project", tmp_path / "t.csv")
    assert f"the full path {tmp_path / 't.csv'}" in capsys.readouterr().out


def test_low_power_is_one_alarm_for_all_data_sets():
    rows = {"a": 150, "b": 150, "c": 2500, "ample": 3600}
    (alarm,) = low_power(rows, Metric("accuracy"), [SimpleNamespace(min_effect=0.015)])
    # 2.8016² × (0.1/n + 2/(n + 2)²) first falls to 0.015² at n = 3,509.
    assert "roughly 3,600 test rows" in alarm.detail
    assert alarm.detail.endswith(
        "150 in a and b (enough for 0.077) and 2,500 in c (enough for 0.018)."
    )
    assert low_power(rows, Metric("accuracy"), [SimpleNamespace(min_effect=0.08)]) == []


def test_options_reach_the_entry_and_errors_name_them(tmp_path):
    for name, part in (("a", TABLE[:90]), ("b", TABLE[90:180]), ("c", TABLE[180:])):
        part.to_csv(tmp_path / f"{name}.csv", index=False)
    files = ["--data", "a.csv", "--data", "b.csv", "--test-data", "c.csv"]
    qreferee(tmp_path, "init", "mine", *files, "--target", "y", "--metric", "roc_auc")
    protocol = load_protocol(Study(tmp_path, "mine"))
    (source,) = protocol.datasets.values()
    profile = source.profile(tmp_path)
    assert (profile.rows, profile.held_back, protocol.metric) == (240, 60, "roc_auc")
    with pytest.raises(ProtocolError, match="`--as` goes with --circuit"):
        started(tmp_path / "other", tmp_path / "a.csv", kind="kernel")
    with pytest.raises(DataError, match="`--group` and `--time` both say how to split"):
        started(tmp_path / "other", tmp_path / "a.csv", group="colour", time=["a"])


def test_rows_of_one_patient_stay_together_unasked(tmp_path):
    TABLE.assign(patient_id=np.arange(240) // 4).to_csv(tmp_path / "t.csv", index=False)
    (source,) = load_protocol(started(tmp_path, "t.csv")).datasets.values()
    assert source.load(tmp_path, [])["unit"].nunique() == 60


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_users_text_stays_text(tmp_path):
    odd = "_ % & # \\input{x} <script>alert(1)</script> =1+1 $(touch ran) 中文"
    table = TABLE.assign(y=TABLE["y"] + odd).rename(columns={"y": f"y{odd}"})
    table.assign(**{f"leak{odd}": table[f"y{odd}"]}).to_csv(tmp_path / "a $(b).csv", index=False)
    study = started(tmp_path, "a $(b).csv", f"y{odd}")
    run_here(study)
    assert odd in analysis_of(study).question
    page = (study.results / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    inputs = "".join(rf"\input{{tables/{t.name}}}" for t in study.results.glob("tables/*.tex"))
    preamble = r"\documentclass{article}\usepackage{booktabs}\input{numbers}"
    paper = rf"{preamble}\begin{{document}}{inputs}\end{{document}}"
    subprocess.run(["pdflatex", "-halt-on-error", paper], cwd=study.results, check=True)


@pytest.mark.parametrize(
    ("file", "target", "least"),
    [
        ("penguins.csv", "species", 0.9),
        ("penguins-raw.csv", "Species", 0.9),
        ("winequality-red.csv", "quality", 0.22),
    ],
)
def test_public_tables_run_as_they_are(tmp_path, mirror, file, target, least):
    study = started(tmp_path, mirror / "wild" / file, target)
    freeze_study(study)
    run_here(study)
    assert published(study, "scores").query("arm == 'ising'")["score"].mean() > least
