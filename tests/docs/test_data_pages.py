"""The data sets and the Boltzmann protocol that the manual gives as examples, on made-up files."""

import numpy as np
import pandas as pd
from support.forecasts import FORECAST
from support.manual import ROOT, yaml_examples
from support.own_tables import made_up_table
from support.projects import analysis_of, published, run_here, write_study

from qreferee.protocol.loading import load_protocol


def example(page):
    (found,) = yaml_examples(ROOT / f"docs/{page}.md")
    return found


def test_the_table_and_the_image_set(tmp_path):
    datasets = example("data")["datasets"]
    birds = datasets["birds"]
    made_up_table().rename(columns={"y": birds["target"]}).to_csv(tmp_path / birds["path"])
    both = load_protocol(write_study(tmp_path, "both", datasets=datasets))
    assert both.datasets["clothes"].profile(tmp_path).classes == 10
    run_here(study := write_study(tmp_path, datasets={"birds": birds}))
    assert set(published(study, "scores")["dataset"]) == {"birds"}


def test_the_series(tmp_path):
    datasets = example("series")["datasets"]
    hours = pd.date_range("2020-01-13", periods=600, freq="h")
    wave = np.sin(np.arange(600) / 4)
    columns = {"Date": hours.date, "Time": hours.time, "CO(GT)": wave, "T": -wave, "RH": wave**2}
    frame = pd.DataFrame(columns)
    frame.loc[[100, 250], "CO(GT)"] = -200
    (tmp_path / "data").mkdir()
    frame.to_csv(tmp_path / datasets["air"]["path"], index=False)
    run_here(study := write_study(tmp_path, base=FORECAST, datasets=datasets))
    assert published(study, "scores")["score"].min() < 0.2


def test_the_boltzmann_protocol(tmp_path):
    protocol = example("studies/qbm")
    brief = protocol["training"] | {"parameter_seeds": [0], "max_states": 5}
    run_here(study := write_study(tmp_path, base=protocol, training=brief))
    assert [finding.claim for finding in analysis_of(study).findings] == ["tree"]
