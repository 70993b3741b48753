"""The couplings that a machine may learn, and where its parameters start."""

import numpy as np
from networkx.utils import UnionFind

from qreferee.simulators.boltzmann.elimination import Edges
from qreferee.simulators.boltzmann.instances import Instance, Target
from qreferee.simulators.boltzmann.settings import Graph, Initialization


def representation(instance: Instance, graph: Graph) -> Edges:
    """The sorted edges of a chain, a random or strongest spanning tree, or the whole target."""
    target = instance.target
    match graph:
        case "chain":
            return tuple((spin, spin + 1) for spin in range(target.spins - 1))
        case "random_tree":
            rng = np.random.default_rng(instance.random_tree_seed)
            return _kruskal(target.edges, rng.random(len(target.edges)))
        case "problem_tree":
            return _kruskal(target.edges, -np.abs(target.couplings))
        case "full":
            return target.edges


def _kruskal(edges: Edges, priorities: np.ndarray) -> Edges:
    """The spanning tree of least priority; ties go to the smaller edge."""
    components = UnionFind()
    tree = []
    for _, (i, j) in sorted(zip(priorities, edges, strict=True)):
        if components[i] != components[j]:
            components.union(i, j)
            tree.append((i, j))
    return tuple(sorted(tree))


def initial_parameters(
    target: Target, edges: Edges, initialization: Initialization, seed: int, noise_scale: float
) -> np.ndarray:
    """Scaled noise, plus the target's own coefficients if `target_biased`.

    Noise is drawn for all pairs, so representations that share an edge share its noise.
    """
    n = target.spins
    noise = np.random.default_rng(seed).standard_normal(n * (n + 1) // 2)
    pairs = [n + i * (2 * n - 1 - i) // 2 + j - i - 1 for i, j in edges]
    start = noise_scale * noise[[*range(n), *pairs]]
    return start + target.coefficients(edges) if initialization == "target_biased" else start
