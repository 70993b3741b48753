"""The `perceval` arm, and the examples as `init` reads them."""

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris
from support.manual import ROOT
from typer.testing import CliRunner

from qreferee.cli import app
from qreferee.models.contract import Request, Shape
from qreferee.models.users.photons import Perceval

SPLITTERS = """\
import perceval as pcvl

def circuit(row, gain):
    return pcvl.Circuit(3).add(0, pcvl.BS(gain * row[0])).add(1, pcvl.BS(gain * row[1]))
"""


def test_the_perceval_arm_takes_its_keys_and_passes_on_the_others(tmp_path):
    def features(**keys):
        arm = Perceval(code="optics.py:circuit", input_state=[1, 1, 0], gain=2.0, **keys)
        shape = Shape(2, 3, arm.own_width(Shape(2, 3, 1)))
        return arm.build(Request(shape, 0, "regression", tmp_path)).fit(z).transform(z)

    (tmp_path / "optics.py").write_text(SPLITTERS)
    z = np.array([[np.pi / 4, 0, 5], [0, np.arcsin(0.6), 7]])
    assert_allclose(features()[0], [0.5, 0, 0, 0.5, 0, 0], atol=1e-12)
    assert_allclose(features(twin="distinguishable")[0], [0.25, 0.5, 0, 0.25, 0, 0], atol=1e-12)
    unbunched = features(outputs="unbunched")
    assert_allclose(unbunched[1], [0.64, 0.36, 0], atol=1e-12)
    assert np.isnan(unbunched[0]).all()


@pytest.mark.parametrize(
    ("file", "name", "model"),
    [
        ("perceval_features.py", "processor", "circuit"),
        ("merlin_layer.py", "network", "torch_module"),
    ],
)
def test_init_writes_a_study_of_each_example(file, name, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / file).write_bytes((ROOT / "examples" / file).read_bytes())
    load_iris(as_frame=True).frame.to_csv("iris.csv", index=False)
    words = f"init mine --data iris.csv --target target --circuit {file}:{name}".split()
    outcome = CliRunner().invoke(app, words, catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    arms = yaml.safe_load((tmp_path / "config/mine.yaml").read_text("utf-8"))["arms"].values()
    twins = [(arm["model"], arm["twin"]) for arm in arms if "twin" in arm]
    assert twins == [(model, "distinguishable")]
