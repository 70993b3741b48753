"""Users' own models."""

import shutil
from pathlib import Path

import pytest
from support.projects import TINY, analysis_of, published, qreferee, run_here, write_study

from qreferee.errors import ModelError, ProtocolError
from qreferee.protocol.document import parse_document
from qreferee.protocol.freeze import freeze_study
from qreferee.running.run import plan_run

EXAMPLES = Path(__file__).parents[2] / "examples"
MAP = """\
import numpy as np
from sklearn.preprocessing import FunctionTransformer
{header}

def build(width, n_inputs, scale):
    weights = np.random.normal(size=(n_inputs, width))
    return FunctionTransformer(lambda z: {features})
"""


def own_study(project, features="np.sin(scale * z @ weights)", header="", **keys):
    (project / "mine.py").write_text(MAP.format(features=features, header=header))
    search = {"scale": {"low": 0.1, "high": 1}}
    mine = {"role": "quantum", "model": "transformer", "code": "mine.py:build", "search": search}
    return write_study(project, arms=TINY["arms"] | {"mine": mine | keys})


def test_the_examples_run_with_the_same_audits(tmp_path):
    shutil.copytree(EXAMPLES / "models", tmp_path / "models")
    example = parse_document((EXAMPLES / "config/own_models.yaml").read_bytes(), "the example")
    smaller = {key: TINY[key] for key in ("datasets", "seeds")}
    study = write_study(tmp_path, base=example, parity={"width": 20, "trials": 2}, **smaller)
    run_here(study)
    assert all(audit.passed for audit in analysis_of(study).audits)
    scores = published(study, "scores").groupby("arm")["score"].mean()
    assert set(scores.index) == set(example["arms"])
    assert scores.min() > 0.25


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        ("1 / 0", "mine.py, line 7: ZeroDivisionError"),
        ("z @ weights * np.nan", "NaN"),
        ("z", "6 columns, but parity.width is 18"),
        ("(z @ weights)[1:]", "shape"),
        ("z @ weights * 1j", "complex"),
        ("exit(3)", "SystemExit"),
    ],
)
def test_a_broken_model_names_the_arm_and_trial(tmp_path, features, cause):
    with pytest.raises(ModelError, match=rf"Arm 'mine' failed in every trial.*\(scale .*{cause}"):
        run_here(own_study(tmp_path, features))


def test_other_arms_work_survives_a_broken_model(tmp_path):
    study = own_study(tmp_path, "1 / 0")
    with pytest.raises(ModelError):
        run_here(study)
    failed = qreferee(tmp_path, "run", "tiny")
    assert failed.returncode == 1
    assert "Arm 'mine' failed in every trial" in failed.stdout
    assert "Traceback" not in failed.stdout
    pending = plan_run(own_study(tmp_path)).pending()
    assert [job.label for job in pending if job.stage == "tune"] == ["digits, mine"]
    assert not study.manifest.exists()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"code": "mine.py"}, "arms.mine.code: needs FILE.py:NAME"),
        ({"code": "yours.py:build"}, "'yours.py', which does not exist"),
        ({"code": "../mine.py:build"}, "inside the project"),
        ({"search": {"scael": [1, 2]}}, "arms.mine.scael: .*did you mean 'scale'"),
        ({"features": "("}, "mine.py, line 7: .* never closed"),
    ],
)
def test_a_misnamed_model_is_refused_before_any_job(tmp_path, keys, message):
    with pytest.raises(ProtocolError, match=message):
        plan_run(own_study(tmp_path, **keys))


def test_an_unlisted_helper_fails_in_a_draft_as_it_would_when_frozen(tmp_path):
    (tmp_path / "my_helper.py").write_text("from numpy import cos as wave\n")
    code = {"features": "wave(z @ weights)", "header": "from my_helper import wave"}
    with pytest.raises(ModelError, match="list it under the arm's `needs`"):
        run_here(own_study(tmp_path, **code))
    assert "tune" in run_here(own_study(tmp_path, **code, needs=["my_helper.py"]))


def test_a_frozen_study_keeps_the_users_file(tmp_path):
    study = own_study(tmp_path)
    freeze_study(study)
    (tmp_path / "mine.py").write_text("raise RuntimeError('edited after the freeze')\n")
    run_here(study)
    assert published(study, "scores").query("arm == 'mine'")["score"].min() > 0.3
