"""One seed, one model: users' code in files and in the running program."""

import os
import random
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from support.handed import OBJECTS, handed
from support.projects import TINY, write_study

from qreferee.errors import FreezeError, ModelError
from qreferee.models.contract import Request, Shape
from qreferee.models.users.scikit import Estimator, Transformer
from qreferee.protocol.loading import load_protocol
from qreferee.protocol.own_code import own_library_versions, refuse_unrepeatable

FILE = """\
import numpy as np
{top}

class Shift:
    def fit(self, z, y):
        self.by = {draw}

    def transform(self, z):
        return z + float(self.by)
"""
Z = np.random.default_rng(0).normal(size=(30, 2))
Y = 1 * (Z[:, 0] > 0)


def request(project, seed=0):
    return Request(Shape(30, 2, 2), seed, "classification", project, OBJECTS)


def shift(project, seed):
    built = Transformer(code="m.py:Shift").build(request(project, seed))
    built.fit(Z, Y)
    return built.transform(Z)[0, 0]


def protocol_with(project, top, draw):
    (project / "m.py").write_text(FILE.format(top=top, draw=draw))
    mine = {"role": "challenger", "model": "transformer", "code": "m.py:Shift"}
    return load_protocol(write_study(project, arms=TINY["arms"] | {"mine": mine}))


@pytest.mark.parametrize(
    ("top", "draw"),
    [
        ("w = np.random.default_rng().normal()", "w"),
        ("from numpy.random import default_rng", "default_rng().normal()"),
        ("rng = np.random.default_rng()", "rng.normal()"),
        ("", "np.random.RandomState().normal()"),
        ("import random", "random.random()"),
        ("import torch; w = torch.rand(1)", "w + torch.rand(1)"),
    ],
)
def test_chance_follows_the_seed_alone(tmp_path, top, draw):
    (tmp_path / "m.py").write_text(FILE.format(top=top, draw=draw))
    first, second = shift(tmp_path, 1), shift(tmp_path, 1)
    other = shift(tmp_path, 2)
    Transformer(code="m.py:Shift").origin(request(tmp_path)).forget()
    assert first == second == shift(tmp_path, 1) != other


@pytest.mark.parametrize(
    ("top", "draw"),
    [
        ("import noisy_library; w = np.random.rand()", "w"),
        ("import pennylane; w = np.random.rand()", "w"),
        ("import torch", "torch.rand(1)"),
        ("def draw():\n    import pennylane\n    return np.random.rand()", "draw()"),
    ],
)
def test_a_library_that_draws_as_it_loads_does_not_change_the_first_model(tmp_path, top, draw):
    (tmp_path / "m.py").write_text(FILE.format(top=top, draw=draw))
    (installed := tmp_path / "installed").mkdir()
    (installed / "noisy_library.py").write_text("import numpy; numpy.random.rand(3)")
    script = (
        "from pathlib import Path; from test_seeding import shift\n"
        "first, _, again = (shift(Path(), seed) for seed in (1, 2, 1))\n"
        "print(first == again)"
    )
    folders = [installed, *Path(__file__).parents[:2], *sys.path]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout == "True\n"


def test_the_callers_generators_are_left_alone(tmp_path):
    (tmp_path / "m.py").write_text(FILE.format(top="", draw="np.random.rand()"))
    before, unseeded = random.getstate(), []
    for _ in range(2):
        shift(tmp_path, 1)
        unseeded.append(np.random.default_rng().random())
    assert random.getstate() == before
    assert unseeded[0] != unseeded[1]


@pytest.mark.parametrize(
    ("top", "draw"),
    [
        ("import secrets; w = secrets.randbits(30)", "w"),
        ("import os", "sum(os.urandom(999))**2 + os.urandom(1)[0]"),
    ],
)
def test_a_model_that_cannot_be_seeded_is_refused(tmp_path, top, draw):
    with pytest.raises(FreezeError, match=r"Arm 'mine' does not repeat itself.*seed"):
        refuse_unrepeatable(protocol_with(tmp_path, top, draw), tmp_path)


def test_a_model_that_cannot_be_built_is_refused(tmp_path):
    with pytest.raises(FreezeError, match=r"cannot be built: m\.py, line 2: ZeroDivisionError"):
        refuse_unrepeatable(protocol_with(tmp_path, "1 / 0", "0"), tmp_path)


def test_a_seeded_model_passes_and_its_libraries_are_recorded(tmp_path):
    protocol = protocol_with(tmp_path, "import os, sklearn.svm", "np.random.default_rng().random()")
    refuse_unrepeatable(protocol, tmp_path)
    versions = {name: metadata.version(name) for name in ("numpy", "scikit-learn")}
    assert own_library_versions(protocol, tmp_path) == versions


def test_a_thread_left_running_does_not_hold_the_process(tmp_path):
    top = "import threading; threading.Thread(target=threading.Event().wait).start()"
    (tmp_path / "m.py").write_text(FILE.format(top=top, draw=0))
    program = (
        "from pathlib import Path; from qreferee.models.contract import *\n"
        "from qreferee.models.users.scikit import Transformer\n"
        "Transformer(code='m.py:Shift').build(Request(Shape(1, 1, 1), 0, 'regression', Path()))"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path, timeout=60).returncode == 0


def test_a_live_estimator_is_cloned_and_seeded_for_each_fit(tmp_path):
    mine = ExtraTreesClassifier(3)
    model = Estimator(code=handed(mine), max_depth=2)
    first, again = (model.build(request(tmp_path, 5)).fit(Z, Y) for _ in range(2))
    np.testing.assert_array_equal(first.predict_proba(Z), again.predict_proba(Z))
    assert (first.max_depth, first.random_state, model.files()) == (2, 5, [])
    assert not hasattr(mine, "estimators_")
    assert mine.random_state is None


def test_an_object_of_another_program_is_refused(tmp_path):
    with pytest.raises(ModelError, match="Put it in a file"):
        Estimator(code="python:elsewhere").build(request(tmp_path))
