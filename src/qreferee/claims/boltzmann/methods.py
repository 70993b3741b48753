"""The methods paragraph of a Boltzmann study, written from what ran."""

from qreferee.claims.boltzmann.comparison import WORDS
from qreferee.claims.boltzmann.evidence import Evidence
from qreferee.claims.claim import listed
from qreferee.simulators.boltzmann.instances import commitment_hash

_GRAPHS = {
    "chain": "a chain in the order of the spins",
    "random_tree": "a random spanning tree of the target",
    "problem_tree": "the spanning tree of the strongest couplings (the problem tree)",
    "full": "the target's full graph",
}


def methods(evidence: Evidence, draft: bool) -> str:
    design = evidence.design
    ensemble, training, original = design.ensemble, design.training, design.reproduces
    arms = [f"{WORDS[arm.method]} from a {WORDS[arm.initialization]}" for arm in training.arms]
    optimisers = {
        "adam": f"Adam had a learning rate of {training.adam.learning_rate:g}.",
        "exact_natural": (
            "The natural gradient inverted the Fisher eigenvalues above "
            f"{training.natural.cutoff:g} of the largest and took Armijo steps. On the full graph "
            "its untruncated direction is the target itself, so success there mostly reflects "
            "cooling."
        ),
    }
    return " ".join(
        [
            f"We trained Boltzmann machines to minimise the energy of {len(evidence.instances)} "
            f"random Ising targets, each a connected {ensemble.degree}-regular graph of "
            f"{ensemble.spins} spins with a spectral gap of at least {ensemble.min_gap:g}.",
            "The study is a draft on the engineering instances; the confirmatory ones were not "
            "generated."
            if draft
            else "Protocol, seeds and source were frozen before the instances were generated here.",
            f"The instance seeds have the commitment hash {commitment_hash(ensemble)}.",
            "Every term is diagonal, so each machine is a classical Gibbs distribution, and all "
            "moments were exact.",
            f"The representations were {listed([_GRAPHS[graph] for graph in training.graphs])}.",
            f"Each was trained by {listed(arms)}, with {len(training.parameter_seeds)} parameter "
            f"seeds: {len(evidence.trajectories):,} trajectories in all.",
            f"A random start is Gaussian noise of scale {training.noise_scale:g}; a target-biased "
            "one adds the target's coefficients on the representation's terms.",
            *(optimisers[method] for method in dict.fromkeys(a.method for a in training.arms)),
            f"A trajectory succeeded if any of its {training.max_states:,} states had an energy "
            f"within {training.success_gap:g} spectral gaps of the ground state.",
            "Gains are paired by instance and seed. Percentile intervals and two-sided p-values "
            f"come from {design.bootstrap.resamples:,} resamples of the instances.",
            "All instances share their starting noise, so intervals are conditional on its seeds.",
            *(original.notes if original else ()),
        ]
    )
