"""The design in which arms are tuned and scored on data sets."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from qreferee.datasets.source import Source
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import seed_name
from qreferee.findings import Audit, Finding
from qreferee.protocol.low_power import low_power
from qreferee.protocol.planner import Planner
from qreferee.protocol.schema import Protocol
from qreferee.protocol.seeds import derive_seed
from qreferee.protocol.series_jobs import SeriesJobs
from qreferee.protocol.supervised_jobs import DatasetJobs
from qreferee.store.jobs import TIMINGS

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence
    from qreferee.claims.summary.overview import Overview
    from qreferee.store.context import Context


class Supervised(Experiment, Protocol):
    """A protocol whose claims are about arms that are fitted to data sets."""

    preflight: bool = Field(False, description="Check the code against symbolic derivations.")

    @model_validator(mode="after")
    def _check_claims(self) -> Self:
        given = "time series" if self.on_series else "tables"
        for name, claim in self.claims.items():
            if claim.runs_on not in (None, given):
                raise ValueError(
                    f"claims.{name}.kind: {claim.kind} needs {claim.runs_on}, not {given}"
                )
        return self.check_claims()

    def commitment(self) -> dict[str, int]:
        names = (
            seed_name(dataset, seed, purpose)
            for dataset in self.datasets
            for seed in [*self.seeds, *self.parity.tuning_seeds]
            for purpose in ("split", "model", "search")
        )
        return {name: derive_seed(name) for name in names}

    def sources(self) -> dict[str, Source]:
        return self.datasets

    def user_files(self) -> list[str]:
        variants = (variant for group in self.all_variants.values() for variant in group)
        return sorted({path for variant in variants for path in variant.typical_model.files()})

    def budget(self) -> list[dict[str, Any]]:
        return [
            {
                "arm": name,
                "role": "naive " * first.naive + first.role,
                "variants": len(variants),
                "trials": first.trials,
                "columns": "components" if first.rank else "all",
                "width": f"{'' if first.exact else 'up to '}{first.width}"
                if first.is_matched and first.family in ("features", "trained")
                else "its own",
                "readout": {
                    "features": first.readout,
                    "kernel": "kernel ridge",
                    "trained": "shared training",
                    "shell": "the user's own",
                    None: "its own",
                }[first.family],
            }
            for name, variants in self.all_variants.items()
            for first in variants[:1]
        ]

    def add_jobs(self, planner: Planner, seeds: str) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        if self.preflight:
            groups["preflight"] = [
                planner.add("preflight", "", {}, [], seconds=2).output("preflight")
            ]
        jobs_class = SeriesJobs if self.on_series else DatasetJobs
        planned = {name: jobs_class(self, name, planner, seeds) for name in self.datasets}
        test_rows = {name: jobs.confirmatory_rows() for name, jobs in planned.items()}
        grouped = any(jobs.profile.grouped or jobs.profile.timed for jobs in planned.values())
        planner.alarms += low_power(test_rows, self.scoring, self.claims.values(), grouped)
        for name, jobs in planned.items():
            groups[f"scored/{name}"] = [jobs.prepared.output("scored")]
            for tuned, scored in jobs.add_fits():
                groups.setdefault("ledger", []).append(tuned.output("ledger"))
                for artifact in ("cell_scores", "predictions"):
                    groups.setdefault(artifact, []).append(scored.output(artifact))
        for name, claim in self.claims.items():
            for probe in claim.probes(self):
                job = planned[probe.dataset].add_probe(claim.kind, probe)
                groups.setdefault(f"probe/{name}", []).append(job.output(probe.stage))
        if any(claim.reads_timings for claim in self.claims.values()):
            fits = (
                job for job in planner.jobs.values() if job.stage in ("tune", "features", "readout")
            )
            groups["timings"] = [job.output(TIMINGS + job.stage) for job in fits]
        return groups

    def evidence(self, context: "Context") -> "Evidence":
        from qreferee.claims.evidence import Evidence

        frames = {
            name: context.frame(group) for name, group in context.parameters["groups"].items()
        }

        def under(prefix: str) -> dict[str, Any]:
            return {n.removeprefix(prefix): f for n, f in frames.items() if n.startswith(prefix)}

        derived = frames["preflight"].to_dict("records") if self.preflight else []
        return Evidence(
            self,
            frames["ledger"],
            frames["cell_scores"].merge(frames["predictions"], validate="1:1"),
            {
                name: rows[(rows["part"] == "test") & rows["seed"].isin(self.seeds)]
                for name, rows in under("scored/").items()
            },
            under("probe/"),
            frames.get("timings"),
            [Audit(**audit) for audit in derived],
        )

    def answer(self, evidence: "Evidence", findings: list[Finding]) -> dict[str, Any]:
        from qreferee.claims.summary.answer import answer
        from qreferee.claims.summary.remarks import simulation, what_to_try, winners

        sentences = answer(evidence, self.claims, findings)
        return {
            "answer": list(sentences),
            "answered": list(sentences.values()),
            "simulation": simulation(evidence, winners(findings, self.claims)),
            "advice": what_to_try(evidence),
        }

    def overview(self, evidence: "Evidence", draft: bool) -> "Overview":
        from qreferee.claims.summary.overview import overview

        return overview(evidence, draft)
