"""What every protocol has, whatever its design."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, SerializeAsAny

from qreferee.claims.assessment import families
from qreferee.claims.claim import Claim
from qreferee.claims.gate import gates_before
from qreferee.claims.registry import parse_claim
from qreferee.datasets.source import Source
from qreferee.findings import Finding
from qreferee.protocol.planner import Planner
from qreferee.strict import Name, Strict, parse_registered

if TYPE_CHECKING:
    from qreferee.claims.summary.overview import Overview
    from qreferee.store.context import Context

DESIGNS = {
    "supervised": "protocol.supervised:Supervised",
    "boltzmann": "protocol.boltzmann:Boltzmann",
}


class Protocol(Strict):
    """A design supplies the jobs between the seed commitment and the analysis."""

    format: int = Field(ge=1, le=1, description="The version of this file's format.")
    design: str = "supervised"
    question: str = Field(min_length=1, max_length=2000)
    claims: dict[Name, Annotated[SerializeAsAny[Claim], BeforeValidator(parse_claim)]] = Field(
        min_length=1
    )

    @abstractmethod
    def commitment(self) -> dict[str, int]:
        """Every seed that the study will use, by name."""

    @abstractmethod
    def add_jobs(self, planner: Planner, seeds: str) -> dict[str, list[str]]:
        """Plan the jobs. Return the artifacts that the analysis reads, in named groups."""

    @abstractmethod
    def evidence(self, context: "Context") -> Any:
        """Read those groups, which `context.parameters["groups"]` lists, for the claims."""

    @abstractmethod
    def overview(self, evidence: Any, draft: bool) -> "Overview":
        """What the report says of the study as a whole."""

    def answer(self, evidence: Any, findings: list[Finding]) -> dict[str, Any]:
        """The fields of `Analysis` with which the report opens."""
        return {}

    def sources(self) -> dict[str, Source]:
        return {}

    def data_seeds(self) -> list[int]:
        """The seeds for which sources generate their rows."""
        return []

    def user_files(self) -> list[str]:
        """The user's model files, relative to the project."""
        return []

    def budget(self) -> list[dict[str, Any]]:
        """What each arm is allowed, as rows of a table for `qreferee plan`."""
        return []

    def check_claims(self) -> Self:
        """Call this last among a design's validators, since claims question the whole of it."""
        if len({name.lower() for name in self.claims}) < len(self.claims):
            raise ValueError("claims: two names differ only in letter case")
        for name, claim in self.claims.items():
            if claim.design != self.design:
                raise ValueError(f"claims.{name}.kind: {claim.kind} needs `design: {claim.design}`")
            try:
                claim.check(self)
                if claim.judges_equivalence and claim.alpha != Claim.model_fields["alpha"].default:
                    raise ValueError("alpha: equivalence is always judged on the 90% interval")
            except ValueError as error:
                raise ValueError(f"claims.{name}.{error}") from None
            list(gates_before(name, self.claims))
        for names in families(self.claims):
            if len({self.claims[name].multiplicity for name in names}) > 1:
                raise ValueError(
                    f"claims.{names[0]}.multiplicity: must be one for the whole family"
                )
        return self


def parse_protocol(entry: dict[str, Any]) -> Protocol:
    named = any(str(key).lower() == "design" for key in entry)
    return parse_registered(
        "design", DESIGNS, entry if named else {"design": "supervised", **entry}
    )
