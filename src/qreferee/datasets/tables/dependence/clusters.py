"""Find many small sets of nearly equal rows, where no column says that they belong together."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from qreferee.datasets.tables.dependence.evidence import (
    Dependence,
    numeric_inputs,
    one_row_per_unit,
    target_agreement,
    variation,
)
from qreferee.datasets.tables.table import Table
from qreferee.spelling import setting

_SAMPLE_ROWS, _LINKED_ROWS = 50_000, 1_500
_MIN_CLUSTERS = 12
_LEAST_GAP = 1.25


def by_clusters(table: Table) -> Dependence | None:
    rows = one_row_per_unit(table, _SAMPLE_ROWS)
    inputs = pd.DataFrame({name: each[rows] for name, each in numeric_inputs(table).items()})
    # Rows that agree in a few coarse columns are no near-duplicates.
    inputs = inputs.loc[:, inputs.nunique() >= min(100, len(rows) / 3)]
    if inputs.shape[1] < 2 or len(rows) < 3 * _MIN_CLUSTERS:
        return None
    inputs = inputs.clip(inputs.quantile(0.01), inputs.quantile(0.99), axis=1)
    points = ((inputs - inputs.mean()) / inputs.std()).fillna(0).to_numpy()
    # A random sample would break up the sets, so take all rows near one row.
    chosen = np.argsort(((points - points[0]) ** 2).sum(axis=1), kind="stable")[:_LINKED_ROWS]
    clusters = _tight_clusters(points[chosen], max(_MIN_CLUSTERS, 2 * table.target.classes + 1))
    if clusters is None or target_agreement(table, rows[chosen], clusters) < 0.3:
        return None
    pair = np.sort(rows[chosen][clusters == np.bincount(clusters).argmax()])[:2]
    return Dependence(
        "The rows form many small sets with nearly equal inputs, as at "
        f"{table.cells.where(pair[0])} and {table.cells.where(pair[1])}",
        "If each set comes from one subject or original, name that in a column and set "
        f"{setting('group')}.",
    )


def _tight_clusters(points: np.ndarray, least: int) -> np.ndarray | None:
    """Label the rows by single linkage, at a distance past which links all but cease for a while.

    Independent rows have no such gap, but for a few large classes or lone outliers.
    """
    tree = linkage(points, "single")
    links = tree[:, 2]
    # The gap must double a ball's volume, which takes a wider one in fewer dimensions.
    variances = np.linalg.eigvalsh(np.cov(points.T))
    gap = max(_LEAST_GAP, 2 ** ((variances**2).sum() / (variances.sum() ** 2 or 1)))
    below = np.arange(1, len(links) + 1)
    in_gap = np.searchsorted(links, gap * links, side="right") - below
    fewer = np.minimum(below, len(links) - below)
    crowding = np.where(
        (below >= len(points) / 10) & (fewer >= least), (in_gap + 2) / (fewer + 1), 1
    )
    if crowding.min() > 0.25:
        return None
    radius = links[crowding.argmin()]
    clusters = fcluster(tree, radius, "distance")
    sizes = np.bincount(clusters)
    centres = pd.DataFrame(points).groupby(clusters).transform("mean").to_numpy()
    # The lines of a grid are apart too, but they are long.
    is_tight = np.sqrt(((points - centres) ** 2).sum(axis=1).mean()) <= np.median(
        links[links > radius]
    )
    is_many = (sizes > 1).sum() >= least and sizes.max() <= len(points) / 4
    if not (is_tight and is_many):
        return None
    shared = sizes[clusters] > 1
    columns = zip(points[shared].T, centres[shared].T, strict=True)
    return None if all(_takes_few_levels(*column) for column in columns) else clusters


def _takes_few_levels(values: np.ndarray, centres: np.ndarray) -> bool:
    """Whether the sets share a few levels of a column, as bits with jitter do.

    Such sets are the points of a lattice, whereas each subject has a level of its own.
    """
    distinct = np.unique(centres)
    widest = np.argsort(-np.diff(distinct))[: int(np.sqrt(len(distinct)))]
    levels = np.searchsorted(np.sort(distinct[widest]), centres)
    within_levels, within_sets = (variation(values[:, None], by)[0] for by in (levels, centres))
    return bool(within_levels.item() <= 2 * within_sets.item())
