"""What a Gram matrix says of a kernel, before anything is fitted with it."""

import numpy as np
from scipy.linalg import cholesky, eigvalsh, solve_triangular

from qreferee.models.gram import Gaussian

_MOST_ROWS = 300
_GAMMAS = np.geomspace(0.03, 100, 8)
# The classical model's penalty, for kernels whose diagonal has a mean of 1.
_PENALTY = 1e-2


def kernel_diagnostics(gram: np.ndarray, targets: np.ndarray, z: np.ndarray) -> dict[str, float]:
    """Four figures for the kernel `gram` of the rows `z`, from at most 300 evenly spaced rows.

    `targets` are numbers or one-hot classes, of shape (rows,) or (rows, classes).

    - `alignment`: the cosine between the centred kernel and the centred targets' products.
    - `effective_rank`: the exponential of the entropy of the eigenvalues' shares.
    - `concentration`: the variance of the entries off the diagonal. Near 0, rows look all alike.
    - `geometric_difference`: g of Huang et al. (arXiv:2011.01938) from the nearest RBF kernel.
      Unless it approaches √rows, that kernel can learn whatever this one can.
    """
    kept = np.linspace(0, len(gram) - 1, min(len(gram), _MOST_ROWS)).round().astype(int)
    gram, z = gram[np.ix_(kept, kept)], z[kept]
    gram = (gram + gram.T) / 2 / (np.abs(np.diag(gram)).mean() or 1)
    values, vectors = np.linalg.eigh(gram)
    # Shots, and twins of a circuit of two rows, can leave some eigenvalues below 0.
    values = values.clip(0)
    shares = values[values > 0] / values.sum()
    root = vectors * np.sqrt(values)
    return {
        "alignment": _alignment(gram, np.asarray(targets, float)[kept].reshape(len(kept), -1)),
        "effective_rank": float(np.exp(-shares @ np.log(shares))),
        "concentration": float(gram[np.triu_indices(len(gram), 1)].var()),
        "geometric_difference": min(
            geometric_difference(Gaussian(gamma).fit(z).gram(z), root) for gamma in _GAMMAS
        ),
    }


def _alignment(gram: np.ndarray, targets: np.ndarray) -> float:
    centred = gram - gram.mean(axis=0) - gram.mean(axis=1)[:, None] + gram.mean()
    targets = targets - targets.mean(axis=0)
    sizes = np.linalg.norm(centred) * np.linalg.norm(targets.T @ targets)
    return float(np.vdot(targets, centred @ targets) / sizes) if sizes > 1e-9 else 0.0


def geometric_difference(classical: np.ndarray, root: np.ndarray) -> float:
    """√‖√Q (C + λI)⁻¹ √Q‖ for the classical kernel C and the kernel Q = root · rootᵀ."""
    rows = len(root)
    lower = cholesky(classical + _PENALTY * np.eye(rows), lower=True)
    whitened = solve_triangular(lower, root, lower=True)
    return float(np.sqrt(eigvalsh(whitened.T @ whitened, subset_by_index=[rows - 1] * 2)[0]))
