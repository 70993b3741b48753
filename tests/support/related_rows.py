"""Made-up tables whose rows are independent, and others whose rows depend on each other."""

import numpy as np
import pandas as pd


def _table(x, y):
    return pd.DataFrame(x.round(4)).add_prefix("v").assign(y=y)


def plain(rng, rows, inputs=5):
    x = rng.normal(size=(rows, inputs))
    return _table(
        x, np.where(x[:, 0] * x[:, 1] + x[:, -1] + rng.normal(size=rows) / 2 > 0, "a", "b")
    )


def blobs(rng, rows, classes, apart=3):
    """Sorted by class."""
    y = np.sort(rng.integers(classes, size=rows))
    x = apart * rng.normal(size=(classes, 4))[y] + rng.normal(size=(rows, 4))
    return _table(x, [f"class {k}" for k in y])


def correlated(rng, rows):
    """Inputs and a target that all measure one size."""
    x = rng.normal(size=(rows, 1)) + 0.1 * rng.normal(size=(rows, 4))
    return _table(x[:, 1:], x[:, 0].round(4))


def with_category(rng, rows):
    """Twelve regions, which shift an input and the target."""
    region = rng.integers(12, size=rows)
    x = rng.normal(size=(rows, 4))
    x[:, 0] += rng.normal(size=12)[region]
    y = x[:, 0] + x[:, 1] + 2 * rng.normal(size=12)[region]
    return _table(x, y.round(4)).assign(region=[f"r{k}" for k in region])


def with_age(rng, rows):
    age = rng.integers(20, 60, rows)
    x = age[:, None] + rng.normal(size=(rows, 2)) / 3
    return _table(x, (age + rng.normal(size=rows)).round(3)).assign(age=age, born=2020 - age)


def grid(rng, rows):
    a, b = np.divmod(np.arange(rows), 25)
    return pd.DataFrame(
        {"a": a / 7, "b": b / 3, "y": np.sin(a / 7) + b / 9 + rng.normal(size=rows) / 9}
    )


def jittered_bits(rng, rows):
    bits = rng.integers(2, size=(rows, 5))
    return _table(bits + rng.normal(size=bits.shape) / 20, bits.sum(axis=1) % 2)


def with_setting(rng, rows):
    """A dial with 40 positions, of which the other inputs and the target are wavy functions."""
    dial = rng.integers(40, size=(rows, 1)) / 10
    waves = np.sin(dial * [27, 39, 7]) + rng.normal(size=(rows, 3)) / 50
    return _table(np.c_[dial, waves[:, :2] + rng.normal(size=(rows, 2)) / 9], waves[:, 2].round(4))


def dated(table):
    days = pd.date_range("2015-01-01", periods=len(table))
    return table.assign(date=days, month=days.month, day=days.day)


def named(table):
    return table.assign(file=[f"img/{y}/{k // 7}_{k:05}.png" for k, y in enumerate(table["y"])])


INDEPENDENT = {
    "plain": plain,
    "two inputs": lambda rng, rows: plain(rng, rows, 2),
    "wide": lambda rng, rows: plain(rng, rows, 60),
    "sorted by class": lambda rng, rows: blobs(rng, rows, 3),
    "many tight classes": lambda rng, rows: blobs(rng, rows, min(20, rows // 15), apart=10),
    "sorted by target": lambda rng, rows: correlated(rng, rows).sort_values("y"),
    "sorted by an input": lambda rng, rows: correlated(rng, rows).sort_values("v0"),
    "sorted by class and input": lambda rng, rows: blobs(rng, rows, 3).sort_values(["y", "v0"]),
    "a category": with_category,
    "sorted by category": lambda rng, rows: with_category(rng, rows).sort_values("region"),
    "whole numbers": with_age,
    "a grid": grid,
    "jittered bits": jittered_bits,
    "a rounded measurement": with_setting,
    "dated": lambda rng, rows: dated(plain(rng, rows)),
    "dated and sorted by class": lambda rng, rows: dated(blobs(rng, rows, 3)),
    "files named by class": lambda rng, rows: named(blobs(rng, rows, 10)),
    "heavy tails": lambda rng, rows: _table(
        rng.lognormal(0, 1.5, (rows, 5)), rng.lognormal(0, 1.5, rows)
    ),
}


def subjects(rng, count=40, each=8, noise=0.1):
    """The label is a coin flip for each subject. Also returns each row's subject and take."""
    who, take = np.divmod(rng.permutation(count * each), each)
    x = rng.normal(size=(count, 8))[who] + noise * rng.normal(size=(len(who), 8))
    return _table(x, np.where(rng.permutation(count)[who] % 2, "ill", "well")), who, take


def walks(rng, rows=400):
    steps = rng.normal(size=(rows, 5)).cumsum(axis=0)
    return _table(steps[:, 1:], steps[:, 0].round(4))
