"""Qiskit's ZZ feature map on trial as a fidelity kernel, on scikit-learn's wine table.

Run it with `python examples/qiskit_kernel.py`. For a study that can be frozen, give
`qreferee init` the options `--circuit examples/qiskit_kernel.py:feature_map --as kernel`.
"""

from qiskit.circuit.library import zz_feature_map

feature_map = zz_feature_map(4, reps=2, entanglement="linear")

if __name__ == "__main__":
    from sklearn.datasets import load_wine

    from qreferee import referee

    X, y = load_wine(return_X_y=True)
    print(referee(X, y, circuit=feature_map, kind="kernel"))
