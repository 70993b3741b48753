format: 1
question: Does a chip-sized photonic reservoir still help on NARMA-10 when a platform samples it?

datasets:
  narma10: {source: narma, order: 10, length: 600}
seeds: [11, 23, 37, 47]
metric: nrmse
parity: {max_width: 160, trials: 12, tuning_seeds: [1], refit: true, washout: 50}

arms:
  photonic:
    role: quantum
    model: photonic
    # The size is fixed, so that the cost is known.
    n_modes: 12
    copies: 2
    depth: 1
    # To tune the gain, give the arm the claim's `coincidences` in place of this line.
    gain: 0.1
    feedback: 0.3
    window: 10
    averages: 0
    block: 20
  polynomial: {role: classical, model: polynomial}
  linear: {role: classical, model: linear}

claims:
  simulated: {kind: superiority, arm: photonic, against: [polynomial, linear]}
  sampled:
    kind: device
    arm: photonic
    platforms: [sim:slos, sim:ascella]
    driving: [open_loop, replay]
    coincidences: 8000
    step_seconds: 12
    # Remove this line to use the cloud. `qreferee plan device` then shows the command and its cost.
    rehearsal: true
