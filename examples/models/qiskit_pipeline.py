"""A QSVC on four principal components, which qreferee takes as it is."""

from qiskit.circuit.library import zz_feature_map
from qiskit_machine_learning.algorithms import QSVC
from qiskit_machine_learning.kernels import FidelityQuantumKernel
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

kernel = FidelityQuantumKernel(feature_map=zz_feature_map(4, reps=2))
model = make_pipeline(StandardScaler(), PCA(4), MinMaxScaler(), QSVC(quantum_kernel=kernel))
