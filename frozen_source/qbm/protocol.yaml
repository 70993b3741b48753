# A reproduction of a frozen experiment on Boltzmann machines, from its published seeds.
# Every constant is spelt out, so that no change of a default can move it.
format: 1
design: boltzmann
question: >-
  Does a Boltzmann machine on the target's strongest spanning tree reach the ground state more
  often than other trees of the same size?

# Remove this section if you adapt the protocol to a study of your own.
reproduces:
  of: Ruge Lin's QBM Representation Alignment
  credit: >-
    The protocol, seeds and published counts are from QBM Representation Alignment by Ruge Lin
    (2026, BSD-3-Clause), https://github.com/GoGoKo699/QBM-Representation-Alignment, commit
    2bcefb3b55f26894d6a19d397ac58158a37c9936. The code is qreferee's own.
  commitment_hash: 8183f2b81995541577ff3267eb2b7a7ed520f899d965e6e1d2b055a1b8471b16
  successes:
    adam/random/chain: 1
    adam/random/random_tree: 1
    adam/random/problem_tree: 1
    adam/random/full: 14
    adam/target_biased/chain: 4
    adam/target_biased/random_tree: 21
    adam/target_biased/problem_tree: 43
    adam/target_biased/full: 84
    exact_natural/target_biased/chain: 35
    exact_natural/target_biased/random_tree: 69
    exact_natural/target_biased/problem_tree: 97
    exact_natural/target_biased/full: 120
  notes:
    - >-
      The original protocol asks only for "materially smaller" preparation resources; the ratio of
      0.5 is not in its initial lock, though its author states that it preceded any look at results.
    - >-
      The original prespecified the comparisons of starts (S4 to S7) but left them out of its
      published effects. The exploratory analyses are not in the original.

ensemble:
  spins: 16
  degree: 3
  min_coupling: 0.5
  max_coupling: 1.5
  max_field: 0.35
  min_gap: 0.05
  max_attempts: 10000
  master_seed: 20260825
  engineering_instances: 4 # what a draft runs
  confirmatory_instances: 24 # what the frozen study runs

training:
  graphs: [chain, random_tree, problem_tree, full]
  arms:
    - {method: adam, initialization: random}
    - {method: adam, initialization: target_biased}
    - {method: exact_natural, initialization: target_biased}
  parameter_seeds: [0, 19, 42, 50, 101]
  noise_scale: 0.3
  max_states: 200
  success_gap: 0.1
  rank_cutoff: 1.0e-12
  energy_tolerance: 1.0e-12
  adam: {learning_rate: 0.02, beta1: 0.9, beta2: 0.999, epsilon: 1.0e-8}
  natural:
    cutoff: 1.0e-10
    max_step: 0.5
    min_slope: 1.0e-15
    armijo: 1.0e-4
    shrink: 0.5
    trials: 25
    stall_states: 15
    stall_span: 1.0e-10
  trap:
    min_gap: 0.1
    min_dominant_probability: 0.9
    max_pstar: 0.1
    min_fisher_condition: 1.0e+6
    max_gradient_ratio: 0.1
  replay: {graph: full, initialization: target_biased, max_states: 1000, cooling_step: 0.02}

bootstrap: {seed: 20260825, resamples: 20000}

# One generator serves a family in this order, which also breaks ties in p.
claims:
  H1:
    kind: success_gain
    method: adam
    initialization: target_biased
    graph: problem_tree
    against: {graph: chain}
    min_effect: 0.15
    alpha: 0.05
    family: primary
  H2:
    kind: success_gain
    method: adam
    initialization: target_biased
    graph: problem_tree
    against: {graph: random_tree}
    min_effect: 0.10
    alpha: 0.05
    family: primary
  H3:
    kind: success_gain
    method: exact_natural
    initialization: target_biased
    graph: problem_tree
    against: {graph: chain}
    min_effect: 0.25
    alpha: 0.05
    family: primary

preparation: {graph: problem_tree, against: full, max_width: 1, max_ratio: 0.5}

# A fresh generator serves these in order. S4 to S7 come last, so S1 to S3 keep their draws.
secondary:
  S1: {method: adam, initialization: target_biased, graph: full, against: {graph: problem_tree}}
  S2: {method: exact_natural, initialization: target_biased, graph: full, against: {graph: problem_tree}}
  S3: {method: adam, initialization: target_biased, graph: random_tree, against: {graph: chain}}
  S4: {method: adam, initialization: target_biased, graph: chain, against: {initialization: random}}
  S5: {method: adam, initialization: target_biased, graph: random_tree, against: {initialization: random}}
  S6: {method: adam, initialization: target_biased, graph: problem_tree, against: {initialization: random}}
  S7: {method: adam, initialization: target_biased, graph: full, against: {initialization: random}}

longer_budget: 1000 # exploratory: the claims' arms again, with this many states
