"""Seeded Ising targets C(z) = Σ hᵢzᵢ + Σ Jᵢⱼzᵢzⱼ, each with a unique ground state."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from qreferee.errors import ProtocolError
from qreferee.simulators.boltzmann.columns import Columns, from_rows
from qreferee.simulators.boltzmann.elimination import Edges, plan_inference, term_values
from qreferee.simulators.boltzmann.settings import Ensemble
from qreferee.store.digests import digest_json

Mode = Literal["engineering", "confirmatory"]


@dataclass(frozen=True, eq=False)
class Target:
    """An Ising cost and the foot of its spectrum. Edges are sorted pairs i < j."""

    fields: np.ndarray
    edges: Edges
    couplings: np.ndarray
    ground_index: int
    ground_energy: float
    spectral_gap: float

    @property
    def spins(self) -> int:
        return len(self.fields)

    def coefficients(self, edges: Edges) -> np.ndarray:
        """The fields, then the coupling on each of `edges`: 0 where the target has none."""
        coupling = dict(zip(self.edges, self.couplings, strict=True))
        return np.concatenate([self.fields, [coupling.get(edge, 0.0) for edge in edges]])


@dataclass(frozen=True, eq=False)
class Instance:
    """An accepted target and the seeds behind it."""

    instance_id: str
    target: Target
    base_seed: int
    accepted_attempt: int
    random_tree_seed: int


def seed_commitment(ensemble: Ensemble) -> dict[str, int | list[int]]:
    """The master seed and the instance seeds drawn from it, engineering ones first."""
    drafts = ensemble.engineering_instances
    count = drafts + ensemble.confirmatory_instances
    seeds = np.random.default_rng(ensemble.master_seed).integers(1, 2**63 - 1, size=count).tolist()
    return {
        "master_seed": ensemble.master_seed,
        "engineering_instance_seeds": seeds[:drafts],
        "confirmatory_instance_seeds": seeds[drafts:],
    }


def commitment_hash(ensemble: Ensemble) -> str:
    """The SHA-256 of the seed commitment as compact JSON with sorted keys."""
    return digest_json(seed_commitment(ensemble))


def instance_seeds(ensemble: Ensemble, mode: Mode) -> dict[str, int]:
    """Each instance's base seed, by id."""
    seeds = np.asarray(seed_commitment(ensemble)[f"{mode}_instance_seeds"]).tolist()
    digits = max(2, len(str(len(seeds))))
    return {f"ising_{mode}_{number:0{digits}}": seed for number, seed in enumerate(seeds, start=1)}


def solve(fields: np.ndarray, edges: Edges, couplings: np.ndarray) -> Target:
    """Find a cost's ground state and spectral gap exactly, without enumerating states."""
    # Planning a study needs the seeds alone, and should not wait for Numba.
    from qreferee.simulators.boltzmann.passes import lowest_state

    plan = plan_inference(len(fields), edges)
    coefficients = np.concatenate([fields, couplings], dtype=float)
    ground, gap = lowest_state(plan, coefficients)
    energy = (term_values(plan.term_bits, np.array([ground])) * coefficients).sum()
    return Target(fields, edges, couplings, ground, float(energy), gap)


def generate(ensemble: Ensemble, instance_id: str, base_seed: int) -> Instance:
    """Draw targets from a base seed until one is connected and has a wide enough gap."""
    import networkx as nx

    for attempt in range(ensemble.max_attempts):
        children = np.random.SeedSequence([base_seed, attempt, ensemble.master_seed]).spawn(4)
        graph_seed, coefficient_seed, relabel_seed, tree_seed = (
            int(child.generate_state(1, np.uint64)[0]) for child in children
        )
        graph = nx.random_regular_graph(ensemble.degree, ensemble.spins, seed=graph_seed)
        if not nx.is_connected(graph):
            continue
        label = np.random.default_rng(relabel_seed).permutation(ensemble.spins).tolist()
        pairs = [(label[u], label[v]) for u, v in graph.edges]
        edges = tuple(sorted((min(pair), max(pair)) for pair in pairs))
        fields, couplings = _draw_coefficients(ensemble, len(edges), coefficient_seed)
        try:
            target = solve(fields, edges, couplings)
        except ValueError as too_wide:
            raise ProtocolError(f"{instance_id}: {too_wide}; lower spins or degree") from too_wide
        if target.spectral_gap >= ensemble.min_gap:
            return Instance(instance_id, target, base_seed, attempt, tree_seed)
    raise ProtocolError(
        f"{instance_id}: none of {ensemble.max_attempts:,} draws was connected with a gap of at "
        f"least {ensemble.min_gap}; lower min_gap, or raise max_field or max_attempts"
    )


def _draw_coefficients(ensemble: Ensemble, edges: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    signs = rng.choice([-1.0, 1.0], size=edges)
    couplings = signs * rng.uniform(ensemble.min_coupling, ensemble.max_coupling, size=edges)
    fields = rng.uniform(-ensemble.max_field, ensemble.max_field, size=ensemble.spins)
    rms = np.sqrt(np.mean(np.concatenate([fields, couplings]) ** 2))
    return fields / rms, couplings / rms


def instance_table(instances: Sequence[Instance]) -> Columns:
    """A row per instance."""
    return from_rows(
        [
            {
                "instance_id": instance.instance_id,
                "base_seed": instance.base_seed,
                "accepted_attempt": instance.accepted_attempt,
                # As text, since it may not fit a signed 64-bit integer.
                "random_tree_seed": str(instance.random_tree_seed),
                "spins": instance.target.spins,
                "ground_index": instance.target.ground_index,
                "ground_energy": instance.target.ground_energy,
                "spectral_gap": instance.target.spectral_gap,
            }
            for instance in instances
        ]
    )


def term_table(instances: Sequence[Instance]) -> Columns:
    """A row per field and coupling; a field has i = j."""
    rows = []
    for instance in instances:
        target = instance.target
        terms = [(spin, spin) for spin in range(target.spins)] + list(target.edges)
        for (i, j), value in zip(terms, target.coefficients(target.edges), strict=True):
            rows.append({"instance_id": instance.instance_id, "i": i, "j": j, "coefficient": value})
    return from_rows(rows)


def from_tables(described: list[dict[str, Any]], terms: list[dict[str, Any]]) -> list[Instance]:
    """The instances behind rows of `instance_table`, given the rows of `term_table`."""
    instances = []
    for row in described:
        name, spins = row["instance_id"], row["spins"]
        own = [term for term in terms if term["instance_id"] == name]
        values = np.array([term["coefficient"] for term in own])
        edges = tuple((term["i"], term["j"]) for term in own[spins:])
        spectrum = row["ground_index"], row["ground_energy"], row["spectral_gap"]
        target = Target(values[:spins], edges, values[spins:], *spectrum)
        seeds = row["base_seed"], row["accepted_attempt"], int(row["random_tree_seed"])
        instances.append(Instance(name, target, *seeds))
    return instances
