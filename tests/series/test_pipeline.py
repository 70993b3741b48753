"""Series through the protocol: splits in time, the shared memory stage, and tuning once."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.forecasts import FORECAST, artifacts, tuned_cells
from support.gaps import compare_errors
from support.projects import TINY, analysis_of, published, run_here, write_study

from qreferee.errors import ModelError, ProtocolError
from qreferee.evaluation.batch import Batch
from qreferee.evaluation.memory import Memory
from qreferee.evaluation.ridge import RidgePath
from qreferee.evaluation.series_splits import stretches
from qreferee.models.contract import Shape
from qreferee.models.registry import model_class
from qreferee.protocol.freeze import freeze_study
from qreferee.protocol.schema import parse_protocol

NO_CAPS = (None, None, None)
HORIZON = 3


def wave(steps=300):
    rng = np.random.default_rng(0)
    return 10 + np.sin(np.arange(steps) / 4) + 0.1 * rng.normal(size=steps)


def study_of(folder, values, **replaced):
    folder.mkdir(exist_ok=True)
    table = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=len(values)), "v": values})
    table.to_csv(folder / "v.csv", index=False)
    source = {"source": "series_file", "path": "v.csv", "target": "v", "horizon": HORIZON}
    return write_study(folder, base=FORECAST, datasets={"v": source}, **replaced)


def predictions(study):
    rows = artifacts(study, "predictions").to_pandas()
    return rows.set_index(["variant", "seed"]).sort_index()["predictions"]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    study = study_of(tmp_path_factory.mktemp("recorded"), wave())
    run_here(study)
    return study


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("generated"), base=FORECAST)
    run_here(study)
    return study


def test_a_frozen_split_without_a_horizon_is_the_customary_one():
    assert stretches(800, 200, NO_CAPS, False, 0, 200) == ((200, 680), (680, 800), (800, 1000))


@pytest.mark.parametrize("draft", [True, False])
@pytest.mark.parametrize("caps", [NO_CAPS, (100, 50, 20)])
def test_no_target_reaches_the_next_part_or_a_held_back_row(draft, caps):
    train, validation, test = stretches(800, 200, caps, draft, 17, None)
    assert train[1] - 1 + 17 < validation[0] and validation[1] - 1 + 17 < test[0]
    assert test[1] - 1 + 17 < 800 if draft else test[0] == 800


def test_a_future_value_changes_no_earlier_feature_or_prediction(recorded, tmp_path):
    rows = tuned_cells(recorded, "v")[0].cell.rows
    step, values = rows.test.start + 20, wave()
    values[step] += 5
    changed = study_of(tmp_path, values)
    run_here(changed)
    for before, after in zip(predictions(recorded), predictions(changed), strict=True):
        assert np.array_equal(before[:20], after[:20]) and before[20] != after[20]
    cells = [
        {tuned.cell.name: tuned for tuned in tuned_cells(study, "v")}
        for study in (recorded, changed)
    ]
    for name, tuned in cells[0].items():
        if tuned.cell.variant.is_matched:
            before, after = (each[name].cell.features(tuned.setting) for each in cells)
            assert np.array_equal(before[:step], after[:step])
            assert not np.array_equal(before[step], after[step])


def test_a_draft_ignores_every_held_back_value(recorded, tmp_path):
    values = wave()
    values[round(0.8 * (len(values) - HORIZON)) :] *= 7
    changed = study_of(tmp_path, values)
    run_here(changed)
    assert published(changed, "scores").equals(published(recorded, "scores"))


def test_persistence_forecasts_the_present_value(recorded):
    test = tuned_cells(recorded, "v")[0].cell.rows.test
    assert predictions(recorded)["persistence", 1] == pytest.approx(wave()[test])


def test_a_frozen_study_scores_the_held_back_rows(tmp_path):
    study = study_of(tmp_path, wave())
    freeze_study(study)
    run_here(study)
    rows = len(wave()) - HORIZON
    assert predictions(study)["persistence", 1] == pytest.approx(wave()[round(0.8 * rows) : rows])


def test_a_challenger_with_a_limit_on_rows_keeps_the_latest(recorded):
    cell = tuned_cells(recorded, "v")[0].cell
    limited = {"role": "challenger", "model": "kernel_ridge", "max_rows": 20}
    variant = parse_protocol(FORECAST | arms(limited=limited)).all_variants["limited"][0]
    cell, train = replace(cell, variant=variant), cell.rows.train
    whole, latest = (
        cell.fit({}, fitted, cell.rows.test, []).predictions
        for fitted in (train, slice(train.stop - 20, train.stop))
    )
    assert np.array_equal(whole, latest)


def test_a_missing_target_drives_the_model_but_is_not_fitted_or_scored(recorded, tmp_path):
    whole = tuned_cells(recorded, "v")[0].cell.rows
    values = wave()
    values[[100, whole.test.start + 10]] = np.nan
    study = study_of(tmp_path, values)
    run_here(study)
    rows = tuned_cells(study, "v")[0].cell.rows
    assert len(rows.z) == len(whole.z)
    lost = np.flatnonzero(rows.part != whole.part)
    assert list(lost + HORIZON) == [100, whole.test.start + 10]
    assert np.isfinite(published(study, "scores")["score"]).all()


@pytest.mark.parametrize(
    ("kind", "sampling"), [("recorded", {"blocks": "auto"}), ("generated", {"independent": True})]
)
def test_intervals_suit_the_kind_of_series(request, kind, sampling):
    study = request.getfixturevalue(kind)
    rows = artifacts(study, "predictions").to_pandas().sort_values("seed")
    errors = [np.stack(rows[rows["variant"] == arm]["outcomes"]) for arm in ("photonic", "linear")]
    found = analysis_of(study).findings[0].slices[0]
    assert found.ci_low == pytest.approx(compare_errors(*errors, **sampling).ci_low)


def test_arms_are_searched_three_times_and_scored_on_other_seeds(generated):
    scores, ledger = published(generated, "scores"), artifacts(generated, "ledger").to_pandas()
    assert set(scores["seed"]) == {1, 2, 3} and set(scores["trials"]) == {3}
    searched = ledger[~ledger["chosen"] & (ledger["arm"] == "rff")].groupby("search")["setting"]
    assert len(set(searched.last())) == 3
    assert set(ledger[~ledger["chosen"]]["seed"]) == {8}
    assert all(audit.passed for audit in analysis_of(generated).audits)


def test_a_trial_is_judged_on_every_tuning_seed(generated):
    ledger = artifacts(generated, "ledger").to_pandas()
    trial = ledger[~ledger["chosen"] & (ledger["arm"] == "rff")].iloc[1]
    variant = parse_protocol(FORECAST).all_variants["rff"][0]
    shared = {"dataset": "henon", "metric": "nrmse", "penalties": [], "refit": True}
    seeds = {row["name"]: row["seed"] for row in artifacts(generated, "seeds").to_pylist()}
    batch = Batch(shared, artifacts(generated, "development"), None, seeds, generated.project)
    penalties = 10.0 ** np.arange(-8, 2)
    cells = [replace(batch.cell(seed, variant), penalties=list(penalties)) for seed in (8, 9)]
    first, second = (cell.validate(json.loads(trial["setting"])).score for cell in cells)
    assert trial["score"] == pytest.approx(np.sqrt(first * second)) and first != second


def test_an_echo_state_network_starts_from_its_customary_form(generated):
    first = artifacts(generated, "ledger").to_pandas().query("trial == 1").groupby("arm")["setting"]
    windows = {arm: json.loads(text).get("window") for arm, text in first.first().items()}
    assert (windows["esn"], windows["rff"]) == (1, 10)


def test_the_stage_adds_averages_and_the_block(generated):
    cell = next(t.cell for t in tuned_cells(generated, "henon") if t.cell.variant.arm == "linear")
    features = cell.features({"window": 2, "averages": 2, "average_rate": 0.5, "block": 3})
    z = pd.Series(cell.rows.z[:, 0])
    lags = pd.concat([z.shift(lag, fill_value=0) for lag in (2, 1, 0)], axis=1)
    own = lags.iloc[:, 1:]
    averages = [own.ewm(alpha=rate, adjust=False).mean() for rate in (0.5, 0.25)]
    assert features == pytest.approx(np.hstack([own, *averages, lags]))


@pytest.mark.parametrize("model", ["photonic", "esn", "rff", "polynomial", "linear"])
def test_no_setting_passes_the_cap(model):
    rng, declared = np.random.default_rng(0), model_class(model, on_series=True)()
    for _ in range(50):
        window, averages, block, cap, inputs = rng.integers([1, 0, 0, 20, 1], [26, 4, 41, 400, 4])
        asked = Memory(window=int(window), averages=int(averages), block=int(block))
        memory, shape = asked.within(cap, declared, Shape(0, inputs, cap))
        own = declared.own_width(shape) or shape.width
        assert own * (1 + memory.averages) + memory.block * inputs <= cap


def arms(**changed):
    return {"arms": FORECAST["arms"] | changed}


RIVAL = {"role": "classical", "model": "rff"}


@pytest.mark.parametrize(
    ("replaced", "message"),
    [
        ({"seeds": [1, 8]}, "tuning_seeds: 8 is already among"),
        (arms(rff=RIVAL | {"averages": 0}), "arms.rff.averages breaks parity"),
        (arms(rff=RIVAL | {"search": {"block": [1, 2]}}), "arms.rff.block breaks parity"),
        (arms(rff=RIVAL | {"role": "quantum", "window": 90}), "arms.rff.window breaks parity"),
        (arms(rff=RIVAL | {"windw": 3}), "did you mean 'window'"),
        ({"parity": {"width": 60}}, "use max_width"),
        ({"parity": {"max_width": 60, "memory": {"window": [0]}}}, "greater than or equal to 1"),
        (
            {"claims": {"c": {"kind": "entanglement_window", "arm": "esn"}}},
            "needs tables",
        ),
        ({"datasets": {"n": {"source": "narma"}}}, "forecasts its own values"),
        ({"datasets": FORECAST["datasets"] | TINY["datasets"]}, "a protocol each"),
    ],
)
def test_refusals(replaced, message):
    with pytest.raises(ValueError, match=message):
        parse_protocol(FORECAST | replaced)


def test_a_series_too_short_for_its_washout_is_refused(tmp_path):
    study = write_study(tmp_path, base=FORECAST, parity={"max_width": 60, "washout": 200})
    with pytest.raises(ProtocolError, match="leave 0 train rows"):
        run_here(study)


def test_a_win_over_a_rival_denied_the_stage_is_not_supported(tmp_path):
    denied = {"role": "classical", "model": "linear", "naive": True, "averages": 0, "block": 0}
    study = write_study(
        tmp_path,
        base=FORECAST,
        arms={"photonic": {"role": "quantum", "model": "polynomial", "window": 2, "degree": 4}}
        | {"linear": denied},
    )
    run_here(study)
    (found,) = analysis_of(study).findings[0].slices
    assert found.ci_low > 1 and found.verdict == "inconclusive" and "same memory" in found.reason


def test_a_transformer_that_looks_ahead_is_refused(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from sklearn.preprocessing import FunctionTransformer\n"
        "def ahead():\n"
        "    return FunctionTransformer(lambda z: z[::-1, -1:])\n"
    )
    mine = {"role": "quantum", "model": "transformer", "code": "mine.py:ahead"}
    kept = {"photonic": mine, "linear": FORECAST["arms"]["linear"]}
    with pytest.raises(ModelError, match="change when later rows do"):
        run_here(write_study(tmp_path, base=FORECAST, arms=kept))


def test_the_photonic_model_serves_tables_only_without_state(tmp_path):
    optics = {"role": "quantum", "model": "photonic", "n_modes": 4, "copies": 3}
    for state in ({"feedback": 0.3}, {"leak": 0.5}):
        with pytest.raises(ValueError, match="only a series allows"):
            parse_protocol(TINY | {"arms": TINY["arms"] | {"ising": optics | state}})
    study = write_study(tmp_path, arms=TINY["arms"] | {"ising": optics})
    run_here(study)
    scores = published(study, "scores").query("arm == 'ising'")
    assert set(scores["width"]) == {18} and scores["score"].min() > 0.4


def test_the_ridge_is_accurate_at_the_smallest_penalties():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(200, 30)) * np.logspace(0, -8, 30) @ rng.normal(size=(30, 30))
    features -= features.mean(axis=0)
    target = rng.normal(size=(200, 1))
    stacked = np.vstack([features, np.sqrt(200 * 1e-15) * np.eye(30)])
    exact = np.linalg.lstsq(stacked, np.vstack([target, np.zeros((30, 1))]))[0]
    weights = RidgePath(features, target, [1e-15], standardise=False).weights[0]
    assert np.linalg.norm(weights - exact) < 1e-5 * np.linalg.norm(exact)
