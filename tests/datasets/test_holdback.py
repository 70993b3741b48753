import itertools

import networkx as nx
import numpy as np
import pytest

from qreferee.datasets.holdback import fingerprints, is_held_back, units


def text(*cells):
    return np.array(cells, dtype=object)


def test_fingerprints_and_units_are_pinned():
    columns = [np.array([1.0, 2.5, np.nan]), text("a", None, "é")]
    assert fingerprints(columns).tolist() == [
        -6709497285183708041,
        -8132746715560599828,
        5848471437526194044,
    ]
    assert units(fingerprints(columns), columns).tolist() == [
        6213601603629087513,
        1137159881727236074,
        -9043438423608919918,
    ]


def test_the_type_and_case_of_a_value_do_not_matter():
    plain = fingerprints([np.array([1.0, 0.0]), np.array([0.1, 0.7]), text("a", "b")])
    for whole in (np.array([1, 0], "uint8"), np.array([1.0, -0.0])):
        saved = fingerprints([whole, np.array([0.1, 0.7], "float32"), text("A", "B")])
        assert saved.tolist() == plain.tolist()


@pytest.mark.parametrize("levels", [2, 5, 10**6])
def test_the_order_of_rows_and_columns_does_not_matter(levels):
    rng = np.random.default_rng(levels)
    table, order = rng.integers(levels, size=(8, 300)), rng.permutation(300)
    expected = fingerprints(list(table))
    assert (fingerprints(list(rng.permutation(table)[:, order])) == expected[order]).all()
    assert len(set(expected)) == len(np.unique(table.T, axis=0))


def test_every_bit_string_is_its_own_unit():
    bits = list(np.array(list(itertools.product([0, 1], repeat=10))).T)
    assert len(set(units(fingerprints(bits), bits))) == 1024


def test_new_rows_move_no_measured_row():
    table = np.random.default_rng(0).normal(size=(4, 200))
    assert (fingerprints(list(table))[:150] == fingerprints(list(table[:, :150]))).all()


def test_units_are_the_components_of_equal_inputs_and_groups():
    inputs, groups = np.random.default_rng(1).integers(300, size=(2, 200))
    graph = nx.Graph([(("x", x), ("g", g)) for x, g in zip(inputs, groups, strict=True)])
    component = {node: k for k, part in enumerate(nx.connected_components(graph)) for node in part}
    unit = units(fingerprints([inputs, groups]), [inputs], groups)
    pairs = {(number, component["x", x]) for number, x in zip(unit, inputs, strict=True)}
    assert len(pairs) == len(set(unit)) == nx.number_connected_components(graph)


def test_shares_are_met_and_nested_and_leave_other_units_uniform():
    column = [np.arange(20_000)]
    unit = units(fingerprints(column), column)
    tenth, quarter = is_held_back(unit, 0.1), is_held_back(unit, 0.25)
    assert quarter.mean() == pytest.approx(0.25, abs=0.01)
    assert quarter[tenth].all()
    assert (unit[~quarter] < 0).mean() == pytest.approx(0.5, abs=0.015)
