"""Under random mixes of edits, no drafted row is held back unless the overlap is called unknown."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_iris, load_wine

from qreferee.datasets.holdback import fingerprints, is_held_back, units
from qreferee.datasets.seal import sides as sealing
from qreferee.datasets.seal.records import Record, Rows
from qreferee.datasets.tables.file import TableFile
from qreferee.store.layout import Study


def two_digits(column):
    return column.round(1 - int(np.floor(np.log10(column.std() + 1e-9))))


EDITS = {
    "drop rows": lambda table, rng: table[rng.random(len(table)) > 0.1],
    "shuffle": lambda table, rng: table.sample(frac=1, random_state=rng),
    "remove": lambda table, rng: table.drop(columns=rng.choice(table.columns)),
    "add": lambda table, rng: table.assign(new=rng.normal(size=len(table))),
    "round": lambda table, rng: table.apply(two_digits),
    "rescale": lambda table, rng: table * rng.uniform(0.5, 9, table.shape[1]) + 1,
    "rename": lambda table, rng: table.set_axis(rng.permutation(table.shape[1]), axis=1),
}


def random_table(rng):
    rows, width = rng.choice([150, 400, 1500]), rng.choice([3, 5, 12])
    smooth = np.exp(rng.normal(size=(rows, width)) * rng.random(width)).round(5)
    mixed = np.where(np.arange(width) % 2, smooth.round(), smooth)
    real = rng.choice([load_diabetes, load_iris, load_wine])().data
    kinds = [smooth, mixed, rng.integers(0, 4, (rows, width + 5)), real]
    return pd.DataFrame(kinds[rng.integers(4)], dtype=float).add_prefix("c")


def loaded(table, has_ids):
    """As a source lays rows out, with each row's true number under `who`."""
    inputs = {f"x:{name}": column.to_numpy() for name, column in table.items()}
    fingerprint = fingerprints(list(inputs.values()))
    unit = units(fingerprint, list(inputs.values()))
    about = {
        "row_id": (table.index if has_ids else pd.RangeIndex(len(table))).astype(str),
        "fingerprint": fingerprint,
        "unit": unit,
        "held_back": is_held_back(unit, 0.75),
        "who": table.index,
    }
    return pd.DataFrame(about | inputs).sort_values("fingerprint", ignore_index=True)


@pytest.mark.parametrize("tables", [30, pytest.param(600, marks=pytest.mark.long)])
def test_random_edits_leak_no_row_and_keep_the_sealed_ones(tables, tmp_path, monkeypatch):
    kept = []
    for seed in range(tables):
        rng = np.random.default_rng(seed)
        whole, has_ids = random_table(rng), rng.random() < 0.25
        before = loaded(first := whole[: int(0.85 * len(whole))], has_ids)
        table = whole if rng.random() < 0.3 else first
        for edit in (edit for edit in EDITS.values() if rng.random() < 0.3):
            table = edit(table, rng)
        after = loaded(table, has_ids)
        source = TableFile(source="file", path="t.csv", target="y", id="id" if has_ids else None)
        entry, was_held = source.model_dump(mode="json"), before["held_back"].to_numpy()
        records = [Record("key", "s", True, entry, Rows.of(before, entry), was_held)]
        monkeypatch.setattr(sealing, "read_records", lambda *_, found=records, **__: found)
        past = sealing.trace_rows(Study(tmp_path, "s"), source, after)
        held, _ = sealing.sides(after, source, past, draft=False)
        if not (past.unmatched or past.other_tables):
            assert not after["who"][held].isin(before["who"][~was_held]).any(), seed
            kept.append(held[after["who"].isin(before["who"][was_held])].mean())
    print(f"matched {len(kept)} of {tables}, and kept {np.mean(kept):.1%} of the sealed rows")
    assert len(kept) >= 0.85 * tables and np.mean(kept) > 0.9


def unrelated_table(rng):
    rows = rng.choice([150, 400, 1500])
    kinds = [
        lambda: rng.normal(40, 10, rows).round(rng.integers(3)),
        lambda: rng.gamma(2, 30, rows).round(),
        lambda: rng.choice(3, rows, p=[0.6, 0.3, 0.1]),
        lambda: rng.choice(6, rows, p=[0.95] + [0.01] * 5),
        lambda: rng.poisson(4, rows),
    ]
    columns = [rng.random(rows).round(4), *(rng.choice(kinds)() for _ in range(rng.integers(2, 7)))]
    return pd.DataFrame(np.transpose(rng.permutation(columns))).add_prefix("c")


@pytest.mark.parametrize("pairs", [15, pytest.param(300, marks=pytest.mark.long)])
@pytest.mark.parametrize("study", ["s", "other"])
def test_an_unrelated_table_spends_no_row_and_is_named(pairs, study, tmp_path, monkeypatch):
    """Both have the same names for their columns and, in every other pair, for their rows."""
    for seed in range(pairs):
        rng, id_column = np.random.default_rng(seed), "id" if seed % 2 else None
        before, after = (loaded(unrelated_table(rng), id_column) for _ in range(2))
        source = TableFile(source="file", path="t.csv", target="y", id=id_column)
        entry = source.model_dump(mode="json") | {"path": "data/first.csv"}
        rows, was_held = Rows.of(before, entry), before["held_back"].to_numpy()
        records = [Record("key", study, True, entry, rows, was_held)]
        monkeypatch.setattr(sealing, "read_records", lambda *_, found=records, **__: found)
        past = sealing.trace_rows(Study(tmp_path, "s"), source, after)
        held, _ = sealing.sides(after, source, past, draft=True)
        assert held.tolist() == after["held_back"].tolist(), seed
        assert past.other_tables == {"first.csv"}, seed
