"""A scikit-learn transformer and an estimator, which qreferee seeds, and a kernel function."""

from sklearn.ensemble import ExtraTreesClassifier
from sklearn.kernel_approximation import PolynomialCountSketch
from sklearn.metrics import euclidean_distances


def sketch(width, degree, gamma):
    return PolynomialCountSketch(n_components=width, degree=degree, gamma=gamma, coef0=1)


def forest(leaf):
    return ExtraTreesClassifier(n_estimators=30, min_samples_leaf=leaf)


def cauchy(a, b):
    return 1 / (1 + euclidean_distances(a, b, squared=True))
