# An Ising reservoir against classical models on five image sets. See docs/studies/parity.md.
format: 1
question: >-
  At which ranks does an Ising reservoir beat classical models that get the same inputs, width,
  readout and tuning, and is entanglement the reason?
preflight: true

datasets:
  mnist: {source: mnist, train: 2000, validation: 1000, test: 2000}
  fashion_mnist: {source: fashion_mnist, train: 2000, validation: 1000, test: 2000}
  kmnist: {source: kmnist, train: 2000, validation: 1000, test: 2000}
  emnist_balanced: {source: emnist_balanced, train: 2000, validation: 1000, test: 2000}
  # This copy has no download. For the official images, write `source: cifar10`.
  cifar10_lossy: {source: cifar10_gray_lossy, train: 2000, validation: 1000, test: 2000}
seeds: [11, 23, 37, 47, 59, 71]
sweep: {rank: [8, 16, 24, 32, 48]}
metric: balanced_accuracy
parity: {width: 108, trials: 16}

arms:
  ising: {role: quantum, model: ising, n_qubits: 8}

  # The quantum arm with one ingredient removed.
  uncoupled: {role: control, model: ising, n_qubits: 8, coupling: 0}
  spins: {role: control, model: classical_spins, n_qubits: 8}
  no_evolution: {role: control, model: no_evolution, n_qubits: 8, only: {rank: [16]}}
  haar: {role: control, model: haar, n_qubits: 8, only: {rank: [16]}}

  # With `uncoupled`, these make the grid of coupling by policy. They are controls, since the
  # rivals are not offered a choice of columns.
  uncoupled_optimised:
    role: control
    model: ising
    n_qubits: 8
    coupling: 0
    policy: optimised
    only: {dataset: [mnist, fashion_mnist, kmnist]}
  coupled:
    role: control
    model: ising
    n_qubits: 8
    sweep: {coupling: [0.25, 0.5, 0.75, 1], policy: [fixed, optimised]}
    only: {dataset: [mnist, fashion_mnist, kmnist]}

  esn: {role: classical, model: esn}
  rff: {role: classical, model: rff}
  nystroem: {role: classical, model: nystroem}
  tanh: {role: classical, model: tanh}

  linear: {role: challenger, model: linear}
  kernel_ridge: {role: challenger, model: kernel_ridge}
  svm: {role: challenger, model: rbf_svm, only: {rank: [16]}}
  mlp: {role: challenger, model: mlp, only: {rank: [16]}}

claims:
  matched_rivals: {kind: support_region, arm: ising, against: [esn, rff, nystroem, tanh]}
  challengers: {kind: support_region, arm: ising, against: [linear, kernel_ridge]}
  challengers_at_16: {kind: superiority, arm: ising, against: [svm, mlp]}

  entanglement: {kind: support_region, arm: ising, against: [uncoupled, spins]}
  dynamics: {kind: superiority, arm: ising, against: [no_evolution, haar]}
  interaction:
    kind: interaction
    arm: coupled
    uncoupled: [uncoupled, uncoupled_optimised]
    beta: {low: 0, high: 0.02} # balanced accuracy per unit of interaction time

  null_exact: {kind: kernel_null, arm: uncoupled, emulator: exact}
  null_fitted: {kind: kernel_null, arm: uncoupled, emulator: fitted}
  null_spins:
    kind: kernel_null
    arm: coupled
    emulator: spins
    only: {rank: [16], policy: [fixed]}

  noise:
    kind: channel_stress
    arm: ising
    against: [uncoupled, spins, esn, rff, nystroem, tanh]
    only: {dataset: [mnist, fashion_mnist], rank: [16]}
    seeds: [11, 23, 37, 47, 59]
    channels: [depolarising, dephasing, amplitude_damping]
    strengths: [0, 0.005, 0.01, 0.02]
