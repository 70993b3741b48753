"""A Torch network with a MerLin layer on trial, on scikit-learn's iris table.

Run it with `python examples/merlin_layer.py`. For a study that can be frozen, give
`qreferee init` the option `--circuit examples/merlin_layer.py:network`.
"""

import merlin
from torch import nn

photons = merlin.QuantumLayer.simple(input_size=4)
network = nn.Sequential(photons, nn.Linear(photons.output_size, 3))

if __name__ == "__main__":
    from sklearn.datasets import load_iris

    from qreferee import referee

    X, y = load_iris(return_X_y=True)
    print(referee(X, y, model=network))
