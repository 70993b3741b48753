"""P-values adjusted over a family of tests."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

Method = Literal["holm", "benjamini_hochberg"]
_STATSMODELS_NAMES = {"holm": "holm", "benjamini_hochberg": "fdr_bh"}


def adjust(p_values: ArrayLike, method: Method = "holm") -> list[float]:
    """Adjusted p-values, in the order given.

    Holm limits the chance of any false positive; Benjamini–Hochberg limits their expected share.
    """
    if method not in _STATSMODELS_NAMES:
        raise ValueError(f"method must be one of {', '.join(_STATSMODELS_NAMES)}; got {method!r}")
    family = np.asarray(p_values, dtype=float)
    if family.ndim != 1 or not np.all((family >= 0) & (family <= 1)):
        raise ValueError(f"p_values must be a flat list of numbers from 0 to 1; got {family}")
    if len(family) < 2:
        return family.tolist()

    from statsmodels.stats.multitest import multipletests

    return multipletests(family, method=_STATSMODELS_NAMES[method])[1].tolist()
