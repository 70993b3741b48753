"""Every constant of a Boltzmann-machine experiment. The defaults are those of Ruge Lin's study."""

from typing import Literal, Self

from pydantic import Field, model_validator

from qreferee.strict import Seed, Strict

# A state's index must fit a signed 64-bit integer.
MAX_SPINS = 62
# Treewidth grows with the edge count; this keeps the inference tables under 1 GB.
MAX_EDGES = 96
# Parameter seeds times states: bounds the per-state table of one instance.
MAX_STATES_PER_CELL = 100_000

Graph = Literal["chain", "random_tree", "problem_tree", "full"]
Method = Literal["adam", "exact_natural"]
Initialization = Literal["random", "target_biased"]


class Ensemble(Strict):
    """Random Ising targets on connected regular graphs."""

    spins: int = Field(default=16, ge=3, le=MAX_SPINS, description="Spins in each target.")
    degree: int = Field(default=3, ge=2, description="Couplings at each spin.")
    min_coupling: float = Field(
        default=0.5, ge=0, description="Least coupling magnitude, before normalising."
    )
    max_coupling: float = Field(
        default=1.5, gt=0, le=1e6, description="Greatest coupling magnitude, before normalising."
    )
    max_field: float = Field(
        default=0.35,
        ge=1e-6,
        le=1e6,
        description="Greatest field magnitude, before normalising. Fields break the spin-flip tie.",
    )
    min_gap: float = Field(
        default=0.05, ge=1e-9, description="Least spectral gap of an accepted, normalised target."
    )
    max_attempts: int = Field(
        default=10_000, ge=1, le=100_000, description="Draws allowed for each instance."
    )
    master_seed: Seed = Field(default=0, description="Source of every instance seed.")
    engineering_instances: int = Field(
        default=4, ge=2, le=1000, description="Instances for drafts."
    )
    confirmatory_instances: int = Field(
        default=24, ge=2, le=1000, description="Instances held back for the frozen run."
    )

    @model_validator(mode="after")
    def _refuse_impossible_targets(self) -> Self:
        ends = self.spins * self.degree
        if self.degree >= self.spins or ends % 2:
            raise ValueError(
                f"no graph has {self.spins} spins of degree {self.degree}; "
                "choose a degree below spins, with spins × degree even"
            )
        if ends // 2 > MAX_EDGES:
            raise ValueError(
                f"{self.spins} spins of degree {self.degree} make {ends // 2} edges, past the "
                f"limit of {MAX_EDGES} for exact inference; lower spins or degree"
            )
        if self.min_coupling > self.max_coupling:
            raise ValueError("min_coupling exceeds max_coupling; swap them")
        return self


class AdamSettings(Strict):
    """Adam, without clipping or decay."""

    learning_rate: float = Field(default=0.02, gt=0, le=100, description="Step size.")
    beta1: float = Field(default=0.9, ge=0, lt=1, description="Memory of the mean gradient.")
    beta2: float = Field(default=0.999, ge=0, lt=1, description="Memory of the squared gradient.")
    epsilon: float = Field(default=1e-8, gt=0, description="Added to the step's denominator.")


class NaturalSettings(Strict):
    """The exact natural gradient with an Armijo line search."""

    cutoff: float = Field(
        default=1e-10,
        ge=1e-15,
        lt=1,
        description="Fisher eigenvalues up to this share of the largest are not inverted.",
    )
    max_step: float = Field(
        default=0.5, gt=0, le=100, description="Cap on a direction's length, over the target's."
    )
    min_slope: float = Field(
        default=1e-15, ge=0, description="A direction must descend more steeply than this."
    )
    armijo: float = Field(
        default=1e-4, gt=0, lt=1, description="Share of the predicted decrease a step must achieve."
    )
    shrink: float = Field(default=0.5, gt=0, lt=1, description="Factor between trial steps.")
    trials: int = Field(default=25, ge=1, le=200, description="Step lengths tried, from 1 down.")
    stall_states: int = Field(
        default=15, ge=2, le=MAX_STATES_PER_CELL, description="States over which a stall is judged."
    )
    stall_span: float = Field(
        default=1e-10, ge=0, description="Stop once their normalised gaps span less than this."
    )


class TrapSettings(Strict):
    """A boundary trap: a last state of Adam that is stuck on an excited configuration."""

    min_gap: float = Field(default=0.1, ge=0, description="The raw energy gap exceeds this.")
    min_dominant_probability: float = Field(
        default=0.9, ge=0, le=1, description="The most probable state has at least this weight."
    )
    max_pstar: float = Field(
        default=0.1, ge=0, le=1, description="The ground state has at most this weight."
    )
    min_fisher_condition: float = Field(
        default=1e6, ge=1, description="The Fisher condition number is at least this."
    )
    max_gradient_ratio: float = Field(
        default=0.1, ge=0, description="The gradient is at most this share of the first one."
    )


class ReplaySettings(Strict):
    """Which traps are replayed from their last parameters, and for how long."""

    graph: Graph = Field(default="full", description="Replay the traps of this representation.")
    initialization: Initialization = Field(
        default="target_biased", description="Replay the traps reached from this start."
    )
    max_states: int = Field(default=1000, ge=1, le=10_000, description="Most states of a replay.")
    cooling_step: float = Field(
        default=0.02, gt=0, le=100, description="Multiple of the target added per cooling step."
    )


class Arm(Strict):
    """An optimiser and where it starts."""

    method: Method = Field(description="The optimiser.")
    initialization: Initialization = Field(description="Noise alone, or the target plus noise.")


class Training(Strict):
    """The trajectories run on each instance: every graph, arm and parameter seed."""

    graphs: tuple[Graph, ...] = Field(
        default=("chain", "random_tree", "problem_tree", "full"),
        min_length=1,
        description="The representations.",
    )
    arms: tuple[Arm, ...] = Field(
        default=(
            Arm(method="adam", initialization="random"),
            Arm(method="adam", initialization="target_biased"),
            Arm(method="exact_natural", initialization="target_biased"),
        ),
        min_length=1,
        description="The optimisers and their starts.",
    )
    parameter_seeds: tuple[Seed, ...] = Field(
        default=(0, 19, 42, 50, 101),
        min_length=1,
        max_length=100,
        description="Seeds of the starting noise, shared by all instances.",
    )
    noise_scale: float = Field(
        default=0.3, ge=0, le=100, description="Standard deviation of the starting noise."
    )
    max_states: int = Field(
        default=200, ge=1, description="Most recorded states of a trajectory, the start included."
    )
    success_gap: float = Field(
        default=0.1, gt=0, lt=1, description="Success is (E − E₀)/γ at or below this."
    )
    rank_cutoff: float = Field(
        default=1e-12,
        ge=1e-15,
        lt=1,
        description="The Fisher rank counts eigenvalues above this share of the largest.",
    )
    energy_tolerance: float = Field(
        default=1e-12, ge=0, description="Configurations this close in energy count as level."
    )
    adam: AdamSettings = Field(default=AdamSettings(), description="Adam's constants.")
    natural: NaturalSettings = Field(
        default=NaturalSettings(), description="The natural gradient's constants."
    )
    trap: TrapSettings = Field(default=TrapSettings(), description="What counts as a trap.")
    replay: ReplaySettings = Field(default=ReplaySettings(), description="How traps are replayed.")

    @model_validator(mode="after")
    def _refuse_repeats_and_oversized_runs(self) -> Self:
        for key in ("graphs", "arms", "parameter_seeds"):
            entries = getattr(self, key)
            if len(set(entries)) < len(entries):
                raise ValueError(f"{key} repeats an entry; list each once")
        if len(self.parameter_seeds) * self.max_states > MAX_STATES_PER_CELL:
            raise ValueError(
                f"max_states × the number of parameter_seeds is past the limit of "
                f"{MAX_STATES_PER_CELL:,}; lower either"
            )
        return self
