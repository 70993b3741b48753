import numpy as np

from qreferee.claims.exhibits import figure, gathered, table
from qreferee.statistics.gap import Gap

GAP = Gap(0.1, 0.05, 0.15, 0.01, 0.07, 0.02, 9, ())
ROWS = [
    {"Arm": "a", "Rank": np.int64(4), "Score": np.float64("nan"), "Gain": None},
    {"Arm": "a", "Rank": 8, "Score": 0.5, "Gain": GAP},
    {"Arm": "b", "Rank": 4, "Score": 0.25, "Gain": GAP, "Kept": np.True_},
]


def test_values_choose_their_columns_and_a_gap_brings_its_interval():
    made = table("t", "", ROWS, {"Gain": "+.4f"}, omit=["Arm"])
    assert [(column.style, column.digits) for column in made.columns] == [
        ("integer", 3), ("number", 3), ("signed", 4), ("interval", 4), ("text", 3),
    ]  # fmt: skip
    assert made.rows[0] == [4, None, None, None, None]
    assert made.rows[2] == [4, 0.25, 0.1, [0.05, 0.15], True]


def test_a_figure_has_a_panel_for_each_value_and_a_series_for_each_column():
    first, second = figure("f", "", ROWS, "lines", "Rank", ["Score", "Gain"], panel="Arm").panels
    score, gain = first.series
    assert (first.title, second.title) == ("a", "b")
    assert (score.x, score.y, score.low) == ([4, 8], [None, 0.5], None)
    assert (gain.low, gain.high) == ([None, 0.05], [None, 0.15])


def test_samples_are_drawn_as_their_median_between_their_quartiles():
    (panel,) = figure("f", "", [{"x": 1, "y": np.arange(5.0)}], "lines", "x", "y").panels
    assert (panel.series[0].low, panel.series[0].y, panel.series[0].high) == ([1], [2], [3])


def test_exhibits_without_rows_are_left_out():
    empty = gathered(table("t", "", []), figure("f", "", [], "lines", "x", "y"))
    assert not empty.tables and not empty.figures
