"""Every kind of claim that a protocol can make."""

from typing import Any

from qreferee.claims.claim import Claim
from qreferee.strict import parse_registered, registered

KINDS = {
    "superiority": "claims.superiority:Superiority",
    "equivalence": "claims.equivalence:Equivalence",
    "fewer_rows": "claims.against_rivals.fewer_rows:FewerRows",
    "smallest_match": "claims.against_rivals.smallest_match:SmallestMatch",
    "pooled": "claims.pooled:Pooled",
    "support_region": "claims.against_rivals.support_region:SupportRegion",
    "interaction": "claims.variance.interaction:Interaction",
    "kernel_null": "claims.bounds.kernel_null:KernelNull",
    "channel_stress": "claims.settings.channel_stress:ChannelStress",
    "parity_gap": "claims.against_rivals.parity_gap:ParityGap",
    "gate": "claims.gate:Gate",
    "interior_optimum": "claims.settings.interior_optimum:InteriorOptimum",
    "attribution": "claims.variance.attribution:Attribution",
    "entanglement_window": "claims.settings.entanglement_window:EntanglementWindow",
    "operator_frontier": "claims.against_rivals.operator_frontier:OperatorFrontier",
    "difficulty_threshold": "claims.against_rivals.difficulty_threshold:DifficultyThreshold",
    "operating_point": "claims.against_rivals.operating_point:OperatingPoint",
    "simulability": "claims.bounds.simulability:Simulability",
    "schema_audit": "claims.bounds.schema_audit:SchemaAudit",
    "benchmark": "claims.against_rivals.benchmark:Benchmark",
    "setting_gain": "claims.settings.setting_effects:SettingGain",
    "tolerance": "claims.settings.setting_effects:Tolerance",
    "lead_curve": "claims.settings.setting_effects:LeadCurve",
    "echo_state": "claims.settings.echo_state:EchoState",
    "capacity": "claims.against_rivals.capacity:Capacity",
    "crossover": "claims.bounds.crossover:Crossover",
    "reproduction": "claims.bounds.reproduction:Reproduction",
    "device": "claims.against_rivals.device:OnDevice",
    "success_gain": "claims.boltzmann.success_gain:SuccessGain",
}


def claim_class(kind: str) -> type[Claim]:
    return registered("kind", KINDS, kind)


def parse_claim(entry: Any) -> Claim:
    return parse_registered("kind", KINDS, entry)
