# A small study that runs offline, on the handwritten digits that come with scikit-learn.
format: 1
question: Does an Ising reservoir beat classical feature maps of the same width?

datasets:
  digits: {source: digits}
seeds: [11, 23, 37, 47, 59]
sweep: {rank: [8, 16]} # principal components that every arm is given
metric: balanced_accuracy

# Every arm gets 16 tuning trials. Matched arms give the same ridge readout 108 columns.
parity: {width: 108, trials: 16}

arms:
  ising: {role: quantum, model: ising, n_qubits: 8}

  # The quantum arm with one ingredient removed.
  uncoupled: {role: control, model: ising, n_qubits: 8, coupling: 0}
  spins: {role: control, model: classical_spins, n_qubits: 8}

  esn: {role: classical, model: esn}
  rff: {role: classical, model: rff}
  nystroem: {role: classical, model: nystroem}
  tanh: {role: classical, model: tanh}

  # What a practitioner would use instead, with a width and readout of its own.
  linear: {role: challenger, model: linear}
  kernel_ridge: {role: challenger, model: kernel_ridge}
  svm: {role: challenger, model: rbf_svm}

claims:
  advantage: {kind: superiority, arm: ising, against: [esn, rff, nystroem, tanh], min_effect: 0.015}
  entanglement: {kind: superiority, arm: ising, against: [uncoupled, spins], min_effect: 0.005}
