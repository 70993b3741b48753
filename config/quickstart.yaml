# A small study that runs offline, on the handwritten digits that come with scikit-learn.
format: 1
question: Does an Ising reservoir read digits better than classical models?

datasets:
  digits: {source: digits}
seeds: [11, 23, 37, 47, 59]
folds: 3 # as a draft, it cross-validates on the three quarters of the rows that are open
sweep: {rank: [8, 16]} # principal components for the matched arms; challengers get every pixel
metric: balanced_accuracy

# Every arm gets 16 tuning trials. Matched arms give the same ridge readout 108 columns.
parity: {width: 108, trials: 16, refit: true}

arms:
  ising: {role: quantum, model: ising, n_qubits: 8}
  # The same, without entanglement.
  uncoupled: {role: control, model: ising, n_qubits: 8, coupling: 0}
  spins: {role: control, model: classical_spins, n_qubits: 8}
  # Matched rivals.
  esn: {role: classical, model: esn}
  rff: {role: classical, model: rff}
  nystroem: {role: classical, model: nystroem}
  tanh: {role: classical, model: tanh}
  # What a practitioner would use instead. Boosting is kept short, as it grows a tree for each digit.
  logistic: {role: challenger, model: logistic}
  forest: {role: challenger, model: forest, columns_per_split: sqrt}
  boosting: {role: challenger, model: boosting, trees: 40, learning_rate: 0.3, search: {depth: [2, 4]}}
  svm: {role: challenger, model: rbf_svm}

claims:
  # Does the quantum part help?
  advantage: {kind: superiority, arm: ising, against: [esn, rff, nystroem, tanh, uncoupled, spins], min_effect: 0.015}
  # Is entanglement the reason?
  entanglement: {kind: superiority, arm: ising, against: [uncoupled, spins], min_effect: 0.015}
  # Would anyone use it?
  in_practice: {kind: superiority, arm: ising, against: [logistic, forest, boosting, svm], min_effect: 0.015}
