# A recurrent photonic reservoir against classical feature maps, on standard series.
format: 1
question: >-
  Does a photonic reservoir forecast better than classical models that get the same memory, width
  and tuning, and do feedback and interference contribute?

datasets:
  narma5: {source: narma, order: 5}
  narma10: {source: narma, order: 10}
  narma10_long: {source: narma, order: 10, length: 3000}
  narma20: {source: narma, order: 20}
  mackey_glass: {source: mackey_glass}
  lorenz: {source: lorenz}
  henon: {source: henon}
  channel: {source: channel}
  parity: {source: parity}
  santa_fe: {source: santa_fe}
  sp500: {source: sp500_rv}
seeds: [100, 101, 102, 103, 104, 105, 106, 107, 108, 109]
metric: nrmse
error_floor: 1.0e-4 # a task solved to this precision is solved

parity:
  max_width: 500
  trials: 100
  tuning_seeds: [1000, 1001]
  searches: 10 # one for each seed
  washout: 200
  refit: true
  memory:
    window: {low: 1, high: 25}
    averages: {low: 0, high: 3}
    average_rate: {low: 0.03, high: 0.8, log: true}
    block: {low: 0, high: 40}
  penalties: [
    1.0e-12, 3.0e-12, 1.0e-11, 3.0e-11, 1.0e-10, 3.0e-10, 1.0e-9, 3.0e-9, 1.0e-8, 3.0e-8,
    1.0e-7, 3.0e-7, 1.0e-6, 3.0e-6, 1.0e-5, 3.0e-5, 1.0e-4, 3.0e-4, 1.0e-3, 3.0e-3,
    0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100,
  ]

arms:
  photonic:
    role: quantum
    model: photonic
    search: {n_photons: [2, 3, [2, 3]], copies: [1, 2, 4]}
  esn: {role: classical, model: esn}
  rff: {role: classical, model: rff}
  polynomial: {role: classical, model: polynomial}
  linear: {role: classical, model: linear}
  persistence:
    role: challenger
    model: persistence
    only: {dataset: [mackey_glass, lorenz, henon, santa_fe, sp500]}

  # The rivals as published: tuned as long, but with no leaky averages or classical block.
  naive_esn:
    role: classical
    model: esn
    naive: true
    window: 1
    averages: 0
    block: 1
    only: &narma {dataset: [narma5, narma10, narma20]}
  naive_rff: {role: classical, model: rff, naive: true, averages: 0, block: 0, only: *narma}
  naive_polynomial:
    {role: classical, model: polynomial, naive: true, averages: 0, block: 0, only: *narma}

  # A reservoir that present devices could run. Nothing in it is tuned.
  small:
    <<: &device_sized
      {model: photonic, copies: 2, depth: 1, gain: 0.1, feedback: 0.3, leak: 0.1, averages: 0, block: 20}
    role: control
    n_modes: 12
    window: 10
    only: *narma

  # One circuit, with photons that interfere and with photons that cannot.
  coherent: &coherent
    <<: *device_sized
    role: control
    n_modes: 10
    sweep: {n_photons: [2, 3], window: [6, 12]}
    only: &four {dataset: [narma10, channel, parity, henon]}
  distinguishable: {<<: *coherent, indistinguishability: 0}

claims:
  advantage:
    kind: benchmark
    arm: photonic
    against: [esn, rff, polynomial, linear]
    naive: {esn: naive_esn, rff: naive_rff, polynomial: naive_polynomial}
    min_effect: 0.05
  matched_capacity:
    kind: lead_curve
    arm: photonic
    against: [esn, rff, polynomial, linear]
    only: {dataset: [narma10, narma10_long, channel]}
    parameter: width
    values: [50, 100, 200, 400, 800, 2340]
    trials: 16
  interference: {kind: equivalence, arm: coherent, against: distinguishable, margin: 0.05}
  interference_when_tuned:
    kind: tolerance
    arm: photonic
    only: *four
    parameter: indistinguishability
    values: [0, 0.25, 0.5, 0.75, 1]
    reference: 1
    margin: 0.05

  feedback:
    kind: setting_gain
    arm: photonic
    parameter: feedback
    values: [0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.3, 0.6, 1, 2, 3]
    reference: 0
  encoding_window:
    kind: setting_gain
    arm: small
    parameter: window
    values: [1, 2, 3, 5, 8, 10, 12, 15, 20, 25]
    reference: 1
  encoding_window_open_loop:
    kind: setting_gain
    arm: small
    fixed: {feedback: 0}
    parameter: window
    values: [1, 2, 3, 5, 8, 10, 12, 15, 20, 25]
    reference: 1
  echo_state:
    kind: echo_state
    arm: small
    only: &narma10 {dataset: [narma10]}
    parameter: feedback
    values: [0, 0.05, 0.1, 0.3, 0.6, 1, 1.5, 2, 3, 5]
  capacity: {kind: capacity, arm: photonic, against: [esn, rff, polynomial, linear], only: *narma10}

  visibility: &visibility
    <<: &noise {kind: tolerance, arm: small, only: *narma10, margin: 0.05}
    parameter: indistinguishability
    values: [0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 1]
    reference: 1
  visibility_on_narma20:
    {<<: [&narma20 {only: {dataset: [narma20]}, fixed: {window: 25}}, *visibility]}
  visibility_at_30000: &sampled_visibility
    <<: *noise
    fixed: {coincidences: 30000}
    parameter: indistinguishability
    values: [0.7, 0.85, 1]
    reference: 1
  visibility_at_3000: {<<: *sampled_visibility, fixed: {coincidences: 3000}}
  visibility_at_300: {<<: *sampled_visibility, fixed: {coincidences: 300}}
  multiphoton: &multiphoton
    {<<: *noise, parameter: g2, values: [0, 0.02, 0.05, 0.1, 0.2, 0.3], reference: 0}
  multiphoton_on_narma20: {<<: [*narma20, *multiphoton]}
  devices: &devices
    <<: *noise
    parameter: device
    values: [null, ascella, belenos]
    reference: null
  devices_on_narma20: {<<: [*narma20, *devices]}
  devices_at_10000: {<<: *devices, fixed: {coincidences: 10000}}
  devices_at_1000: {<<: *devices, fixed: {coincidences: 1000}}
  shot_convergence:
    <<: *noise
    fixed: {device: ascella}
    parameter: coincidences
    values: [1000, 3000, 10000, 30000, 100000, 300000, 1000000, null]
    reference: null
  shots_to_lead:
    kind: lead_curve
    arm: small
    against: linear
    only: *narma10
    fixed: {device: ascella}
    parameter: coincidences
    values: [30, 100, 300, 1000, 3000, 10000, 30000, 100000, 300000, 1000000, null]
  crossover:
    kind: crossover
    n_modes: 24
    max_photons: 12
    coincidences: 30000
    multiply_adds_per_second: 1.2e+10 # this simulator on one core, at 4 photons in 24 modes
    reconfiguration_seconds: 13 # the least that was reported for Belenos

  # The published configurations, seeds and splits. The published gamma is ours over the window.
  reproduction:
    kind: reproduction
    credit: >-
      The scores and configurations are from Team Qedi's A Recurrent Linear-Optical Reservoir for
      Time-Series Forecasting (EPFL Quantum Hackathon 2026).
    procedure: {seeds: [42, 43, 44, 45, 46], washout: 200, validation_share: 0.15}
    reads_held_back: true # for the two recorded series, whose scores are public already
    scores:
      narma5:
        - {model: photonic, n_modes: 24, n_photons: [2, 3], copies: 8, depth: 3, leak: 0.50087,
           gain: 0.010977, feedback: 0.015506, window: 11, block: 25, published: 0.0088}
        - {model: esn, width: 500, leak_rate: 0.928126, spectral_radius: 0.627297, block: 1,
           input_scaling: 0.0299556, sparsity: 0.589164, published: 0.0160, tolerance: 5.0e-4}
        - {model: rff, width: 600, gamma: 0.01401904, window: 14, published: 0.0195, tolerance: 5.0e-4}
        - {model: polynomial, window: 16, degree: 2, published: 0.0161}
        - {model: linear, window: 40, published: 0.3801}
        - <<: &window_sweep
            {<<: *device_sized, n_modes: 12, seeds: [42, 43, 44], summary: mean, tolerance: 1.0e-3}
          label: small, window 8
          window: 8
          published: 0.128
      narma10:
        - {model: photonic, n_modes: 24, copies: 5, depth: 2, gain: 0.016337, window: 13,
           averages: 1, average_rate: 0.10594, block: 27, published: 0.0937}
        - {model: esn, width: 1000, leak_rate: 0.96886, spectral_radius: 0.85110, block: 1,
           input_scaling: 0.061662, sparsity: 0.298827, published: 0.2244, tolerance: 5.0e-4}
        - {model: rff, width: 1200, gamma: 0.0347645, window: 23, published: 0.1887, tolerance: 5.0e-4}
        - {model: polynomial, window: 26, degree: 2, published: 0.1763}
        - {model: linear, window: 40, published: 0.4446}
        - {<<: *window_sweep, label: "small, window 12", window: 12, published: 0.265}
        - {<<: *window_sweep, label: "small, feedback 0", window: 10, feedback: 0, published: 0.281}
        - {<<: *window_sweep, label: "small, feedback 0.3", window: 10, published: 0.276}
        - {<<: *window_sweep, label: "small, feedback 1", window: 10, feedback: 1, published: 0.390}
        - <<: &one_seed {<<: *device_sized, n_modes: 12, window: 10, seeds: [42]}
          label: small, ideal
          published: 0.2479
        - {<<: *one_seed, label: "small, g2 0.3", g2: 0.3, published: 0.2498}
        - {<<: *one_seed, label: "small, Ascella", device: ascella, published: 0.2483}
        - {<<: *one_seed, label: "small, Belenos", device: belenos, published: 0.2465}
        - {<<: *window_sweep, label: "small, Ascella, 30,000 coincidences", window: 10, data_seed: 42,
           device: ascella, coincidences: 30000, published: 0.321, tolerance: 0.04}
        - {<<: *window_sweep, label: 3 distinguishable photons, n_modes: 10, n_photons: 3, window: 12,
           indistinguishability: 0, data_seed: 42, summary: median, published: 0.2225}
      narma20:
        - {model: esn, width: 200, leak_rate: 0.994646, spectral_radius: 1.023205, block: 1,
           input_scaling: 0.0118623, sparsity: 0.372125, published: 0.4622, tolerance: 5.0e-4}
        - {model: rff, width: 1200, gamma: 0.0900816, window: 24, published: 0.4395, tolerance: 5.0e-4}
        - {model: polynomial, window: 24, degree: 2, published: 0.4741}
        - {model: linear, window: 40, published: 0.4495}
        - {<<: *window_sweep, label: "small, window 25", window: 25, published: 0.470}
        - {<<: *window_sweep, label: "small, Ascella", window: 25, device: ascella, data_seed: 42,
           published: 0.4528}
      mackey_glass:
        - {model: polynomial, window: 23, degree: 3, published: 0.0204}
        - {model: linear, window: 40, published: 0.6176}
      lorenz:
        - {model: linear, window: 40, published: 0.9187}
      henon:
        - {model: polynomial, window: 7, degree: 3, published: 0.8425}
        - {model: linear, window: 40, published: 0.9845}
      channel:
        - {model: polynomial, window: 8, degree: 2, published: 0.1512}
        - {model: linear, window: 40, published: 0.1720}
      parity:
        - {model: polynomial, window: 6, degree: 3, published: 4.6e-13, tolerance: 1.0e-10}
        - {model: linear, window: 40, published: 0.9999}
      santa_fe:
        - {model: polynomial, window: 15, degree: 3, seeds: [42], published: 0.0946}
        - {model: linear, window: 40, seeds: [42], published: 0.4452}
      sp500:
        - {model: esn, width: 500, leak_rate: 0.331577, spectral_radius: 0.164438, block: 1,
           input_scaling: 0.456017, sparsity: 0.000844517, published: 0.7482, tolerance: 5.0e-4}
        - {model: rff, width: 600, gamma: 0.07141617, window: 9, published: 0.7054, tolerance: 5.0e-4}
        - {model: polynomial, window: 4, degree: 2, seeds: [42], published: 0.6974}
        - {model: linear, window: 40, seeds: [42], published: 0.6957}
