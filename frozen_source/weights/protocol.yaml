# The limits on the weights of an Ising reservoir's observables. See docs/studies/weights.md.
format: 1
question: >-
  Is there a limit on the weights of its observables at which an Ising reservoir, read from finite
  shots, beats classical features that are weighted in the same way?

datasets:
  fashion_mnist: {source: fashion_mnist, train: 2000, validation: 1000, test: 2000}
  kmnist: {source: kmnist, train: 2000, validation: 1000, test: 2000}
seeds: [101, 202, 303, 404, 505]
# At 1, a limit is the norm of 108 unit weights.
sweep: {rank: [16], l1_limit: [0.25, 0.5, 1, 2], l2_limit: [0.5, 1]}
metric: balanced_accuracy
parity: {width: 108, trials: 16}

arms:
  ising: &ising
    {role: quantum, model: ising, n_qubits: 8, coupling: 0.3, shots: 256, policy: weighted}
  rff: {role: classical, model: rff, policy: weighted}
  nystroem: {role: classical, model: nystroem, policy: weighted}

  # The same models with their usual 108 columns, which show what the weights gain.
  ising_fixed: {<<: *ising, policy: fixed}
  rff_fixed: {role: classical, model: rff}
  nystroem_fixed: {role: classical, model: nystroem}

  svm: {role: challenger, model: rbf_svm, all_columns: false}

claims:
  advantage: {kind: superiority, arm: ising, against: [rff, nystroem], min_effect: 0.015}
  frontier: {kind: operator_frontier, arm: ising, against: [rff, nystroem, svm], min_effect: 0.015}
