import hashlib
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qreferee.datasets.registry import parse_source
from qreferee.datasets.series import equations

GENERATED = [
    ({"source": "narma", "order": 5}, 1000, 0.03103155, 0.36761275),
    ({"source": "narma"}, 1000, 0.03103155, 0.46209087),
    ({"source": "narma", "order": 20}, 1000, 0.03103155, 0.75029836),
    ({"source": "narma", "length": 3000}, 3000, 0.03103155, 0.46209087),
    ({"source": "mackey_glass"}, 1000, 0.92388214, 1.24630739),
    ({"source": "lorenz"}, 2000, 3.09206172, 3.3275467),
    ({"source": "henon"}, 2000, -1.14746727, 0.41754151),
    ({"source": "channel"}, 3000, -1.01671445, -1),
    ({"source": "parity"}, 3000, -1, -1),
]
COLUMNS = ["row_id", "fingerprint", "unit", "held_back", "target", "replicate", "x:u"]


def load(seeds=(42,), project=Path("no-project"), **entry):
    return parse_source(entry).load(project, seeds)


def check_contract(entry, frame, rows, first):
    source = parse_source(entry)
    profile = source.profile(Path("no-project"))
    assert list(frame) == COLUMNS
    assert (profile.rows, profile.inputs, source.is_series) == (len(frame), 1, True)
    assert frame["held_back"].tolist() == [t >= round(0.8 * rows) for t in range(rows)]
    assert profile.held_back == frame["held_back"].sum()
    assert frame.loc[0, ["x:u", "target"]].tolist() == pytest.approx(first, abs=1e-8)
    if ahead := source.steps_ahead:
        np.testing.assert_array_equal(frame["target"][:-ahead], frame["x:u"][ahead:])


@pytest.mark.parametrize(("entry", "rows", "u", "y"), GENERATED)
def test_generated_series_start_at_their_published_values(entry, rows, u, y):
    check_contract(entry, load(**entry), rows, [u, y])


@pytest.mark.parametrize(
    ("source", "rows", "first"),
    [("santa_fe", 4000, [86, 141]), ("sp500_rv", 815, [-0.63331262, -0.74316968])],
)
def test_recorded_series_are_shared_by_all_seeds(mirror, source, rows, first):
    frame = load([1, 2], source=source)
    check_contract({"source": source}, frame, rows, first)
    assert set(frame["replicate"]) == {-1}


def test_the_laser_series_has_its_published_sum(tmp_path, monkeypatch):
    package = find_spec("reservoirpy")
    folder = tmp_path / "data" / "santa-fe"
    folder.mkdir(parents=True)
    shutil.copy(Path(package.origin).parent / "datasets" / "santafe_laser.npy", folder)
    monkeypatch.delenv("QREFEREE_DATA", raising=False)
    monkeypatch.setattr("qreferee.datasets.series.recorded._LASER_URL", "http://127.0.0.1:0/")
    frame = load(project=tmp_path, source="santa_fe")
    assert frame["x:u"].sum() + frame["target"].iloc[-1] == 239_359


@pytest.mark.parametrize(
    ("name", "digest"), [("lorenz", "8e144735a2f3677b"), ("henon", "8e94ce2a4f2d100f")]
)
def test_chaotic_series_are_the_same_to_the_last_bit(name, digest):
    values = getattr(equations, name)(42, 2000).astype("<f8")
    assert hashlib.sha256(values.tobytes()).hexdigest()[:16] == digest


def test_parity_multiplies_earlier_inputs():
    u, y = equations.parity(3, 100)
    np.testing.assert_array_equal(y[5:], u[2:-3] * u[1:-4] * u[:-5])


@pytest.mark.parametrize(("seed", "attempt"), [(82, 0), (83, 1), (257, 1), (262, 1)])
def test_a_diverging_narma_draw_is_replaced_and_recorded(seed, attempt):
    frame = load([seed], source="narma")
    assert frame["row_id"][7] == f"narma10/seed{seed}/attempt{attempt}/7"
    u, y = frame["x:u"].to_numpy(), frame["target"].to_numpy()
    draws = np.random.default_rng([seed, attempt]).uniform(0, 0.5, 2000)
    np.testing.assert_array_equal(u, draws[1000:])
    recent = np.convolve(y, np.ones(10), "valid")[:-1]
    following = 0.3 * y[9:-1] + 0.05 * y[9:-1] * recent + 1.5 * u[:-10] * u[9:-1] + 0.1
    np.testing.assert_allclose(y[10:], following, rtol=1e-13)
    assert y.max() < 2


def test_a_replicate_depends_on_its_own_seed_alone():
    both = load([5, 3], source="henon")
    assert both["replicate"].tolist() == [5] * 2000 + [3] * 2000
    pd.testing.assert_frame_equal(both[2000:].reset_index(drop=True), load([3], source="henon"))


def test_fingerprints_name_series_replicate_and_position():
    entries = [{"source": "parity"}, {"source": "narma"}, {"source": "narma", "order": 5}]
    frames = pd.concat(load([1, 2], **entry) for entry in entries)
    assert frames["fingerprint"].is_unique
    assert frames["row_id"].is_unique
    longer = load(source="henon", length=2500, horizon=1)["fingerprint"]
    assert longer[:2000].equals(load(source="henon")["fingerprint"])


def test_identity_follows_the_rows_and_not_the_caps():
    def identity(**entry):
        return parse_source(entry).profile(Path()).identity

    assert len({identity(**entry) for entry, *_ in GENERATED}) == len(GENERATED)
    assert identity(source="henon") == identity(source="henon", horizon=4, train=50)
    assert identity(source="henon") != identity(source="henon", horizon=5)


def test_a_recorded_series_cannot_be_stretched():
    with pytest.raises(ValueError, match="10,093 values, too few for 10,093 rows"):
        parse_source({"source": "santa_fe", "length": 10_093})


def test_recorded_series_carry_credit_and_caveat():
    assert "Hübner" in parse_source({"source": "santa_fe"}).credit()
    assert "whole sample" in parse_source({"source": "sp500_rv"}).caveat()


def test_planning_loads_no_heavy_library():
    code = (
        "import sys; from qreferee.datasets.registry import parse_source\n"
        "for name in ('narma', 'santa_fe'): parse_source({'source': name}).profile('.')\n"
        "sys.exit('numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
