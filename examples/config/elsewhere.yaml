# First run `python models/measure_elsewhere.py`, which writes the two files named here.
format: 1
question: Do features that were measured elsewhere beat a classical map of the same width?

datasets:
  wine: {source: file, path: wine.csv, target: target, id: id}
seeds: [11, 23, 37]
sweep: {rank: [4]}
parity: {width: 18, trials: 4}

arms:
  device: {role: quantum, model: external, file: measured.csv, id: id, declared_trials: 1}
  rff: {role: classical, model: rff}

claims:
  advantage: {kind: superiority, arm: device, against: [rff]}
