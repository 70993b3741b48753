"""Every kind of claim that a protocol can make."""

from typing import Any

from qreferee.claims.claim import Claim
from qreferee.strict import parse_registered, registered

KINDS = {
    "superiority": "claims.superiority:Superiority",
    "equivalence": "claims.equivalence:Equivalence",
    "support_region": "claims.support_region:SupportRegion",
    "interaction": "claims.interaction:Interaction",
    "kernel_null": "claims.kernel_null:KernelNull",
    "channel_stress": "claims.channel_stress:ChannelStress",
    "parity_gap": "claims.parity_gap:ParityGap",
    "gate": "claims.gate:Gate",
    "interior_optimum": "claims.interior_optimum:InteriorOptimum",
    "attribution": "claims.attribution:Attribution",
    "entanglement_window": "claims.entanglement_window:EntanglementWindow",
    "operator_frontier": "claims.operator_frontier:OperatorFrontier",
    "difficulty_threshold": "claims.difficulty_threshold:DifficultyThreshold",
    "operating_point": "claims.operating_point:OperatingPoint",
    "simulability": "claims.simulability:Simulability",
    "schema_audit": "claims.schema_audit:SchemaAudit",
    "benchmark": "claims.benchmark:Benchmark",
    "setting_gain": "claims.setting_effects:SettingGain",
    "tolerance": "claims.setting_effects:Tolerance",
    "lead_curve": "claims.setting_effects:LeadCurve",
    "echo_state": "claims.echo_state:EchoState",
    "capacity": "claims.capacity:Capacity",
    "crossover": "claims.crossover:Crossover",
    "reproduction": "claims.reproduction:Reproduction",
    "device": "claims.device:Device",
    "success_gain": "claims.boltzmann.success_gain:SuccessGain",
}
# These simulate each row on its own, which would leave a series' memory stage out.
TABLES_ONLY = ("kernel_null", "channel_stress", "interior_optimum", "entanglement_window")


def claim_class(kind: str) -> type[Claim]:
    return registered("kind", KINDS, kind)


def parse_claim(entry: Any) -> Claim:
    return parse_registered("kind", KINDS, entry)
