"""Every kind of claim that a protocol can make."""

from typing import Any

from qreferee.claims.claim import Claim
from qreferee.strict import parse_registered, registered

KINDS = {
    "superiority": "claims.superiority:Superiority",
    "equivalence": "claims.equivalence:Equivalence",
    "support_region": "claims.advantage.support_region:SupportRegion",
    "interaction": "claims.mechanism.interaction:Interaction",
    "kernel_null": "claims.emulation.kernel_null:KernelNull",
    "channel_stress": "claims.sensitivity.channel_stress:ChannelStress",
    "parity_gap": "claims.advantage.parity_gap:ParityGap",
    "gate": "claims.gate:Gate",
    "interior_optimum": "claims.mechanism.interior_optimum:InteriorOptimum",
    "attribution": "claims.mechanism.attribution:Attribution",
    "entanglement_window": "claims.mechanism.entanglement_window:EntanglementWindow",
    "operator_frontier": "claims.cost.operator_frontier:OperatorFrontier",
    "difficulty_threshold": "claims.advantage.difficulty_threshold:DifficultyThreshold",
    "operating_point": "claims.cost.operating_point:OperatingPoint",
    "simulability": "claims.emulation.simulability:Simulability",
    "schema_audit": "claims.records.schema_audit:SchemaAudit",
    "benchmark": "claims.advantage.benchmark:Benchmark",
    "setting_gain": "claims.sensitivity.setting_effects:SettingGain",
    "tolerance": "claims.sensitivity.setting_effects:Tolerance",
    "lead_curve": "claims.sensitivity.setting_effects:LeadCurve",
    "echo_state": "claims.sensitivity.echo_state:EchoState",
    "capacity": "claims.advantage.capacity:Capacity",
    "crossover": "claims.devices.crossover:Crossover",
    "reproduction": "claims.records.reproduction:Reproduction",
    "device": "claims.devices.device:Device",
    "success_gain": "claims.boltzmann.success_gain:SuccessGain",
}


def claim_class(kind: str) -> type[Claim]:
    return registered("kind", KINDS, kind)


def parse_claim(entry: Any) -> Claim:
    return parse_registered("kind", KINDS, entry)
