"""The claim that published scores come out again, under the procedure that gave them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

from pydantic import Field

from qreferee.claims.claim import Claim, Contrast, Probe, listed, ruled_slice
from qreferee.claims.exhibits import Row, gathered, split, table
from qreferee.datasets.registry import parse_source
from qreferee.datasets.series.generated import Generated
from qreferee.errors import ModelError
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.published import Configuration, Procedure
from qreferee.findings import Finding, Slice
from qreferee.statistics.verdicts import Ruling
from qreferee.strict import unknown

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned


class PublishedScore(Configuration):
    label: str | None = Field(None, max_length=100, description="By default the model's name.")
    published: float = Field(ge=0)
    tolerance: float = Field(1e-4, gt=0, description="The largest difference that still agrees.")


class Reproduction(Claim):
    procedure: Procedure
    scores: dict[str, list[PublishedScore]] = Field(min_length=1, description="By data set.")
    credit: str = Field("", description="Who published the scores, as a sentence for the report.")
    reads_held_back: bool = Field(
        False, description="Allow recorded series, whose held-back rows even a draft then scores."
    )

    runs_on = "time series"
    combination = "unsigned"

    def statement(self, evidence: "Evidence") -> str:
        count = sum(map(len, self.scores.values()))
        return f"{count} published scores are reproduced under their own procedure"

    def is_self_check(self, evidence: "Evidence") -> bool:
        return True

    def _recorded(self, experiment: Experiment) -> list[str]:
        sources = experiment.datasets
        return [name for name in self.scores if not isinstance(sources[name], Generated)]

    def check(self, experiment: Experiment) -> None:
        for dataset, scores in self.scores.items():
            if dataset not in experiment.datasets:
                raise ValueError(f"scores: {unknown('data set', dataset, experiment.datasets)}")
            if not scores or not experiment.variants(dataset):
                raise ValueError(f"scores.{dataset}: needs a score, and an arm that runs on it")
            drawn = {s for each in scores for s in _data_seeds(each, self.procedure)}
            if shared := sorted(drawn & set(experiment.seeds)):
                raise ValueError(
                    f"scores.{dataset}: the study's own seeds include {listed(shared)}, whose "
                    "held-back rows this would score. Give the study other seeds."
                )
        if not self.reads_held_back and (recorded := self._recorded(experiment)):
            raise ValueError(
                f"scores.{recorded[0]}: a recorded series has one last stretch, so this would "
                "score its held-back rows, in a draft too. If these scores are already public, "
                "say `reads_held_back: true`."
            )

    def probes(self, experiment: Experiment) -> list[Probe]:
        """A probe needs a cell, but this one takes only the metric and the project from it."""
        return [
            Probe(
                dataset,
                [min(experiment.seeds)],
                [experiment.variants(dataset)[0].name],
                0.5 * len(scores) * len(self.procedure.seeds),
                {
                    "source": experiment.datasets[dataset].model_dump(mode="json"),
                    "procedure": self.procedure.model_dump(),
                    "stated": [
                        each.model_dump(exclude={"label", "published", "tolerance"})
                        for each in scores
                    ],
                },
            )
            for dataset, scores in self.scores.items()
        ]

    @classmethod
    def measure_cell(cls, settings: dict[str, Any], tuned: "Tuned") -> Iterator[dict[str, Any]]:
        cell, source = tuned.cell, parse_source(settings["source"])
        procedure = Procedure.model_validate(settings["procedure"])
        for position, stated in enumerate(map(Configuration.model_validate, settings["stated"])):
            seeds = stated.seeds or procedure.seeds
            for seed, data_seed in zip(seeds, _data_seeds(stated, procedure), strict=True):
                frame = source.load(cell.project, [data_seed])
                try:
                    scored = procedure.score(frame, stated, seed, cell.metric)
                except ValueError as error:
                    raise ModelError(
                        f"The published score {position + 1} on {cell.dataset} failed: {error}"
                    ) from error
                yield {"position": position, "seed": seed} | scored

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        rows: list[Row] = []
        for (dataset, position), run in evidence.probes[name].groupby(["dataset", "position"]):
            stated = self.scores[str(dataset)][cast(int, position)]
            found = float(run["score"].agg(stated.summary))
            rows.append(
                {
                    "Series": dataset,
                    "Configuration": stated.label or stated.model,
                    "Features": int(run["width"].max()),
                    "Published": stated.published,
                    "Reproduced": found,
                    "Tolerance": stated.tolerance,
                    "Agrees": abs(found - stated.published) <= stated.tolerance,
                }
            )
        rows.sort(key=lambda row: [*self.scores].index(row["Series"]))
        label, slices = evidence.metric.label, [_slice(*g) for g in split(rows, "Series").items()]
        caption = f"Published {label} against ours, for the published configurations."
        shown = table(f"{name}_scores", caption, rows, {"Tolerance": ".0e"}, floats=".4f")
        finding = self.finding(name, self.statement(evidence), label, slices, gathered(shown))
        remarks = [self.credit] if self.credit else []
        remarks += [
            "These scores use the published settings, seeds and splits. They check the code, and "
            "are no evidence for or against any other claim."
        ]
        if recorded := self._recorded(evidence.experiment):
            remarks.append(
                f"On {listed(recorded)}, the published test rows are this study's held-back rows. "
                "Only these fixed configurations read them before the freeze."
            )
        return finding.model_copy(update={"remarks": remarks})


def _data_seeds(stated: Configuration, procedure: Procedure) -> list[int]:
    seeds = stated.seeds or procedure.seeds
    return seeds if stated.data_seed is None else [stated.data_seed] * len(seeds)


def _slice(dataset: str, rows: list[Row]) -> Slice:
    missed = [
        f"{row['Configuration']} gives {row['Reproduced']:.4g}, not {row['Published']:g}"
        for row in rows
        if not row["Agrees"]
    ]
    reason = "; ".join(missed) or f"{len(rows)} of {len(rows)} scores agree within their tolerance"
    return ruled_slice(
        {"dataset": dataset}, Ruling("unsupported" if missed else "supported", reason)
    )
