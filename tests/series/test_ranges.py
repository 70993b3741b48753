"""No model's range of input scales stops while its validation error is still falling."""

from pathlib import Path

import numpy as np
import pytest
from support.forecasts import FORECAST

from qreferee.datasets.series.generated import Henon, Narma
from qreferee.datasets.source import INPUT_PREFIX
from qreferee.evaluation.rows import Rows
from qreferee.evaluation.series_cell import SeriesCell
from qreferee.evaluation.series_splits import stretches
from qreferee.protocol.schema import parse_protocol

SCALES = {"photonic": "gain", "esn": "input_scaling", "rff": "gamma"}
SETTINGS = {"photonic": {"copies": 4, "depth": 3}, "esn": {"window": 1}, "rff": {}}


def errors(model, source, memory, scales):
    arms = FORECAST["arms"] | {"probed": {"role": "quantum", "model": model}}
    protocol = parse_protocol(FORECAST | {"arms": arms, "parity": {"max_width": 500}})
    split = stretches(source.length * 4 // 5, 0, (None,) * 3, False, 4, 200)
    frame = source.replicate(1000).iloc[: split.validation[1]]
    u = frame.filter(like=INPUT_PREFIX).to_numpy()
    part = split.parts()[: len(u)].astype(str)
    rows = Rows((u - u.mean()) / u.std(), frame["target"].to_numpy(), part, part, False)
    variant, penalties = protocol.all_variants["probed"][0], list(np.logspace(-12, 2, 29))
    cell = SeriesCell("series", 0, variant, rows, 0, protocol.scoring, penalties, True, Path())
    setting = memory | SETTINGS[model]
    return [cell.validate(setting | {SCALES[model]: scale}).score for scale in scales]


def offered(model):
    return parse_protocol(FORECAST).all_variants[model][0].search[SCALES[model]]


@pytest.mark.parametrize("model", SCALES)
def test_a_weaker_input_than_is_offered_gains_little_on_a_nearly_linear_series(model):
    low, memory = offered(model).low, {"window": 12, "average_rate": 0.11, "block": 25}
    beyond, end = errors(model, Narma(source="narma"), memory, [low / 2, low])
    assert beyond > 0.98 * end


@pytest.mark.parametrize("model", SCALES)
def test_a_stronger_input_than_is_offered_gains_nothing_on_a_chaotic_series(model):
    high, memory = offered(model).high, {"window": 2, "averages": 0, "block": 0}
    if model == "esn":
        memory["spectral_radius"] = 0.3
    beyond, end = errors(model, Henon(source="henon"), memory, [2 * high, high])
    assert beyond > end
