"""The readout of the published photonic study, to set its figures beside ours."""

from functools import cache
from pathlib import Path

import numpy as np

from qreferee.datasets.registry import parse_source

PENALTIES = 10.0 ** np.arange(-9, 5.25, 0.5)


@cache
def task(source, seed, **settings):
    """The input, standardised on the training rows, and the target."""
    frame = parse_source({"source": source, **settings}).load(Path("no-project"), [seed])
    u, train = frame["x:u"].to_numpy(), ~frame["held_back"].to_numpy()
    return ((u - u[train].mean()) / u[train].std())[:, None], frame["target"].to_numpy()


def ridge_errors(features, target, fit, scored, penalties):
    mean, spread = features[fit].mean(axis=0), features[fit].std(axis=0)
    x = (features - mean) / np.where(spread > 0, spread, 1)
    offset = target[fit].mean()
    left, values, right = np.linalg.svd(x[fit], full_matrices=False)
    shrunk = values / (values**2 + np.c_[penalties]) * (left.T @ (target[fit] - offset))
    errors = shrunk @ (right @ x[scored].T) + offset - target[scored]
    return np.sqrt((errors**2).mean(axis=1)) / target[scored].std()


def nrmse(features, target, washout=200, train=None, validation=None):
    train = train or round(0.8 * len(target))
    cut = train - (validation or round(0.15 * train))
    errors = ridge_errors(features, target, slice(washout, cut), slice(cut, train), PENALTIES)
    best = PENALTIES[[errors.argmin()]]
    return ridge_errors(features, target, slice(washout, train), slice(train, None), best)[0]
