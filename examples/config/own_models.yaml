format: 1
question: Does either of my circuits beat classical feature maps of the same width?

datasets:
  digits: {source: digits, train: 300, validation: 150, test: 300}
seeds: [11, 23, 37]
sweep: {rank: [4]}
parity: {width: 20, trials: 6}

arms:
  qubits:
    role: quantum
    model: circuit
    code: models/pennylane_circuit.py:circuit
    row_scale: 1 # its own gain is searched instead
    search:
      gain: {low: 0.05, high: 1.5, log: true}
      coupling: {low: 0, high: 1.5}
  distinguishable: # the photons' twin, in which they cannot interfere with each other
    role: control
    model: perceval
    code: models/perceval_circuit.py:circuit
    input_state: [1, 1, 1, 0, 0, 0]
    outputs: unbunched
    twin: distinguishable
    search:
      gain: {low: 0.05, high: 1.5, log: true}
  photons:
    role: quantum
    model: perceval
    code: models/perceval_circuit.py:circuit
    input_state: [1, 1, 1, 0, 0, 0]
    outputs: unbunched # 20 patterns
    search:
      gain: {low: 0.05, high: 1.5, log: true}
  sketch:
    role: classical
    model: transformer
    code: models/scikit_models.py:sketch
    search:
      degree: [2, 3]
      gamma: {low: 0.01, high: 1, log: true}
  rff: {role: classical, model: rff}
  forest:
    role: challenger
    model: estimator
    code: models/scikit_models.py:forest
    search:
      leaf: {low: 1, high: 10, integer: true}

claims:
  qubits_help: {kind: superiority, arm: qubits, against: [sketch, rff]}
  photons_help: {kind: superiority, arm: photons, against: [sketch, rff, distinguishable]}
