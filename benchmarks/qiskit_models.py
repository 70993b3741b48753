"""One fit and prediction of Qiskit Machine Learning's models, as a trial runs them and in Qiskit.

OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/qiskit_models.py [ROWS | trial]

With `trial`, it times the whole default trial of a 4-qubit QSVC on the Wisconsin cancer table.
"""

import os
import runpy
import sys
import time
from copy import deepcopy
from pathlib import Path

os.environ["NUMBA_NUM_THREADS"] = "1"

import numpy as np
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit_machine_learning.algorithms import QSVC, VQC, PegasosQSVC
from qiskit_machine_learning.kernels import FidelityQuantumKernel, FidelityStatevectorKernel
from qiskit_machine_learning.optimizers import ADAM, COBYLA
from sklearn.datasets import load_breast_cancer
from timing import best_seconds, print_table

from qreferee import referee
from qreferee.models.contract import Request, Shape
from qreferee.models.users.origins import HANDED_OVER, InProgram
from qreferee.models.users.qiskit_models.arm import QiskitModel
from qreferee.models.users.seeding import Streams

ENCODING = zz_feature_map(4)
EXACT = FidelityStatevectorKernel(feature_map=ENCODING)
# Three classes, since under two some weights are idle and rounding then steers COBYLA.
PARTS = {"feature_map": ENCODING, "ansatz": real_amplitudes(4, reps=1), "output_shape": 3}
MODELS = {
    "QSVC, FidelityQuantumKernel": QSVC(quantum_kernel=FidelityQuantumKernel(feature_map=ENCODING)),
    "QSVC, FidelityStatevectorKernel": QSVC(quantum_kernel=EXACT),
    "PegasosQSVC, 100 steps": PegasosQSVC(quantum_kernel=EXACT, C=100, num_steps=100),
    "VQC, 40 steps of COBYLA": VQC(**PARTS, optimizer=COBYLA(maxiter=40)),
    "VQC, 5 steps of Adam": VQC(**PARTS, optimizer=ADAM(maxiter=5, lr=0.1)),
}


def compare(name, rows):
    model, code = MODELS[name], f"{HANDED_OVER}model"
    x, asked = np.split(np.random.default_rng(0).uniform(0, 1, (rows + rows // 4, 4)), [rows])
    y = (x[:, 0] * (3 if isinstance(model, VQC) else 2)).astype(int)
    request = Request(Shape(rows, 4, 1), 0, "classification", Path(), {code: InProgram(model)})

    def ours():
        return QiskitModel(code=code).build(request).fit(x, y).predict(asked)

    start = time.process_time()
    with Streams(0).active():
        expected = deepcopy(model).fit(x, y).predict(asked)
    theirs, own = time.process_time() - start, best_seconds(ours)
    np.testing.assert_array_equal(ours(), expected)
    return [name, f"{1e3 * own:,.1f}", f"{1e3 * theirs:,.0f} ({theirs / own:,.0f}×)"]


def whole_trial():
    example = Path(__file__).parents[1] / "examples/models/qiskit_pipeline.py"
    model, start = runpy.run_path(str(example))["model"], time.process_time()
    referee(*load_breast_cancer(return_X_y=True), model=model, cores=1, progress=False)
    print(f"The default trial took {time.process_time() - start:.0f} CPU seconds.")


if __name__ == "__main__":
    (asked,) = sys.argv[1:] or ["60"]
    if asked == "trial":
        whole_trial()
    else:
        print_table(["model", "qreferee, ms", "Qiskit"], (compare(n, int(asked)) for n in MODELS))
