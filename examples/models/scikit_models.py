"""A scikit-learn transformer and an estimator. qreferee seeds both."""

from sklearn.ensemble import ExtraTreesClassifier
from sklearn.kernel_approximation import PolynomialCountSketch


def sketch(width, degree, gamma):
    return PolynomialCountSketch(n_components=width, degree=degree, gamma=gamma, coef0=1)


def forest(leaf):
    return ExtraTreesClassifier(n_estimators=30, min_samples_leaf=leaf)
