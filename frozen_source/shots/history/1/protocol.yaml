# An Ising reservoir read from finite shots, on five image sets. See docs/studies/shots.md.
format: 1
question: >-
  With finite shots, does an Ising reservoir gain from entanglement or from optimised measurements,
  is it worth its cost, and how far can classical spins stand in for it?
preflight: true

datasets:
  mnist: {source: mnist, train: 2000, validation: 1000, test: 2000}
  fashion_mnist: {source: fashion_mnist, train: 2000, validation: 1000, test: 2000}
  kmnist: {source: kmnist, train: 2000, validation: 1000, test: 2000}
  emnist_balanced: {source: emnist_balanced, train: 2000, validation: 1000, test: 2000}
  # This copy has no download. For the official images, write `source: cifar10`.
  cifar10_lossy: {source: cifar10_gray_lossy, train: 2000, validation: 1000, test: 2000}
seeds: [101, 202, 303, 404, 505]
sweep: {rank: [8, 16, 32, 64]}
metric: balanced_accuracy
parity:
  width: 108
  trials: 16
  # For weighted arms: the norms of 108 unit weights are the limits on the pool's 276.
  operator: {l1: 1, l2: 1, cost_weight: 0.001, penalty: 0.1, jitter: 1.0e-6}

arms:
  # The centre is rank 16, coupling 0.3 and 256 shots a setting. Each arm moves one thing from it.
  ising: {role: quantum, model: ising, n_qubits: 8, coupling: 0.3, shots: 256}
  by_coupling:
    role: quantum
    model: ising
    n_qubits: 8
    shots: 256
    sweep: {coupling: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6]}
    only: {rank: [16], dataset: [mnist, fashion_mnist, kmnist, cifar10_lossy]}
  by_shots:
    role: quantum
    model: ising
    n_qubits: 8
    coupling: 0.3
    sweep: {shots: [32, 64, 128, 256, 512, 1024]}
    only: {rank: [16]}
  weighted:
    role: quantum
    model: ising
    n_qubits: 8
    coupling: 0.3
    shots: 256
    policy: weighted
    only: {rank: [16], dataset: [fashion_mnist, kmnist, emnist_balanced, cifar10_lossy]}

  # The centre without shot noise, and its classical surrogate.
  exact: {role: control, model: ising, n_qubits: 8, coupling: 0.3, only: {rank: [16]}}
  spins: {role: control, model: classical_spins, n_qubits: 8, coupling: 0.3, only: {rank: [16]}}

  esn: {role: classical, model: esn}
  rff: {role: classical, model: rff}
  nystroem: {role: classical, model: nystroem}
  rff_weighted:
    role: classical
    model: rff
    policy: weighted
    only: {rank: [16], dataset: [fashion_mnist, kmnist, emnist_balanced, cifar10_lossy]}
  nystroem_weighted:
    role: classical
    model: nystroem
    policy: weighted
    only: {rank: [16], dataset: [fashion_mnist, kmnist, emnist_balanced, cifar10_lossy]}

  linear: {role: challenger, model: linear}
  svm: {role: challenger, model: rbf_svm, only: {rank: [16]}}
  mlp: {role: challenger, model: mlp, only: {rank: [16]}}

claims:
  window: {kind: entanglement_window, arm: by_coupling, min_effect: 0.005}
  frontier:
    kind: operator_frontier
    arm: weighted
    against: [rff_weighted, nystroem_weighted, svm, mlp]
    min_effect: 0.015
  threshold:
    kind: difficulty_threshold
    arm: ising
    against: [esn, rff, nystroem]
    order_by: linear
    kappa: 1
    min_effect: 0.015
  threshold_challengers:
    kind: difficulty_threshold
    arm: ising
    against: [svm, mlp]
    order_by: linear
    kappa: 1
    min_effect: 0.015
  operating_point:
    kind: operating_point
    arm: ising
    along: [by_coupling, by_shots]
    against: [esn, rff, nystroem]
    # One point of accuracy buys 100,000 multiply-adds, or 1,000 shots, on each predicted row.
    prices: {multiply_add: 1.0e-7, shot: 1.0e-5}
    min_effect: 0.015
  boundary:
    kind: simulability
    arm: by_shots
    strata: {low: [32, 64], mid: [128, 256], high: [512, 1024]}
    delta: 0.05
    prices: {multiply_add: 1.0e-7, shot: 1.0e-5}
  schema: {kind: schema_audit}
