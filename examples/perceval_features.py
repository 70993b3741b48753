"""Three photons in a Perceval circuit on trial as features, on scikit-learn's iris table.

Run it with `python examples/perceval_features.py`. For a study that can be frozen, give
`qreferee init` the option `--circuit examples/perceval_features.py:processor`.
"""

import perceval as pcvl
from scipy.stats import unitary_group

first, second = map(pcvl.Unitary, unitary_group.rvs(6, size=2, random_state=0))
optics = pcvl.Circuit(6) // first
for mode in range(4):
    optics.add(mode, pcvl.PS(pcvl.P(f"x{mode}")))

processor = pcvl.Processor("SLOS", optics // second)
processor.with_input(pcvl.BasicState([1, 0, 1, 0, 1, 0]))

if __name__ == "__main__":
    from sklearn.datasets import load_iris

    from qreferee import referee

    X, y = load_iris(return_X_y=True)
    print(referee(X, y, circuit=processor, outputs="unbunched"))
