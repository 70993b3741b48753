# Advantage, then mechanism, then attribution, on five image sets. See docs/studies/staged.md.
format: 1
question: >-
  Does an Ising reservoir's advantage survive rivals that are tuned alike, does a moderate coupling
  serve it best, and do its observables matter more than its dynamics?
preflight: true

datasets:
  mnist: {source: mnist, train: 2000, validation: 1000, test: 2000}
  fashion_mnist: {source: fashion_mnist, train: 2000, validation: 1000, test: 2000}
  kmnist: {source: kmnist, train: 2000, validation: 1000, test: 2000}
  emnist_balanced: {source: emnist_balanced, train: 2000, validation: 1000, test: 2000}
  # This copy has no download. For the official images, write `source: cifar10`.
  cifar10_lossy: {source: cifar10_gray_lossy, train: 2000, validation: 1000, test: 2000}
seeds: [11, 23, 37, 47, 59]
sweep: {rank: [16], policy: [fixed, random, optimised]}
metric: balanced_accuracy
parity: {width: 108, trials: 16}

arms:
  ising: {role: quantum, model: ising, n_qubits: 8, only: {policy: [fixed]}}

  # The echo state network is too slow at the pool's width to choose its columns.
  esn: {role: classical, model: esn, only: {policy: [fixed]}}
  rff: {role: classical, model: rff}
  nystroem: {role: classical, model: nystroem}
  tanh: {role: classical, model: tanh}

  # The rivals as a careless study would run them: the one trial is the model's defaults.
  esn_naive: {role: classical, model: esn, naive: true, trials: 1, only: {policy: [fixed]}}
  rff_naive: {role: classical, model: rff, naive: true, trials: 1, only: {policy: [fixed]}}
  nystroem_naive: {role: classical, model: nystroem, naive: true, trials: 1, only: {policy: [fixed]}}
  tanh_naive: {role: classical, model: tanh, naive: true, trials: 1, only: {policy: [fixed]}}

  linear: {role: challenger, model: linear}
  svm: {role: challenger, model: rbf_svm}

  # Only the gain is tuned at each point. As a control, its best of 28 stays out of the headline.
  surface:
    role: control
    model: ising
    n_qubits: 8
    sweep: {time: [0.25, 0.5, 1, 2], coupling: [0, 0.125, 0.25, 0.5, 1, 2, 4]}
    only: {policy: [fixed], dataset: [fashion_mnist, kmnist, emnist_balanced, cifar10_lossy]}

  # On MNIST too, so that the headline sets arms that choose their columns against each other.
  factorial:
    role: quantum
    model: ising
    n_qubits: 8
    sweep: {family: [all_to_all, chain, long_range]}

claims:
  advantage:
    kind: parity_gap
    arm: ising
    against: [esn, rff, nystroem, tanh]
    naive: {esn: esn_naive, rff: rff_naive, nystroem: nystroem_naive, tanh: tanh_naive}
    min_effect: 0.015
    alpha: 0.01
    multiplicity: benjamini_hochberg
    min_seed_share: 0.65
    sensitivity: 0.1

  continuation:
    kind: gate
    arm: ising
    against: [esn, rff, nystroem, tanh]
    only: {dataset: [fashion_mnist, kmnist, emnist_balanced, cifar10_lossy]} # the hard sets
    threshold: 0.005
    when_shut: explore

  mechanism:
    kind: interior_optimum
    gate: continuation
    arm: surface
    axis: coupling
    min_effect: 0.015

  attribution:
    kind: attribution
    gate: continuation
    arm: factorial
    only: {dataset: [fashion_mnist, kmnist, emnist_balanced, cifar10_lossy]}
    operator: policy
    dynamics: family
    share: 0.5
    against: [rff, nystroem, tanh]
    naive: {rff: rff_naive, nystroem: nystroem_naive, tanh: tanh_naive}
    budget_tolerance: 0.05
