"""What a first protocol can ask beyond the three default claims."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qreferee.errors import ProtocolError
from qreferee.models.contract import Comparison, ComparisonKind
from qreferee.models.registry import model_class
from qreferee.models.subject import Subject
from qreferee.spelling import setting

_SIZED = {"network": "network", "fourier": "trainable_fourier"}
_COUNTED = (*_SIZED.values(), "linear", "logistic")


@dataclass(frozen=True)
class FurtherQuestions:
    """Does it need fewer rows, fewer parameters, or a large bond? Each lists the sizes to try."""

    train_sizes: Sequence[int] = ()
    parameter_counts: Sequence[int] = ()
    bonds: Sequence[int] = ()

    def comparisons(self, subject: Subject, has_rank: bool) -> Iterator[Comparison]:
        if self.bonds and "bond" not in model_class(subject.entry["model"]).model_fields:
            raise ProtocolError(
                f"{setting('bonds')} needs a bare circuit of qubits that we simulate."
            )
        if self.bonds and subject.entry.keys() & {"noise_strength", "noise_model"}:
            raise ProtocolError(f"{setting('bonds')} cuts pure states, so it takes no noise.")
        if self.parameter_counts and subject.family in (None, "kernel"):
            raise ProtocolError(
                f"{setting('parameter_counts')} needs a model with a fixed number of parameters, "
                "which a kernel or an opaque estimator is not."
            )
        for bond in self.bonds:
            yield Comparison(f"bond_{bond}", "approximation", subject.entry | {"bond": bond})
        for count in self.parameter_counts:
            for name, model in _SIZED.items():
                # With every column, even one unit could have more parameters than the subject.
                keys = {"model": model, "width": count} | (
                    {"all_columns": False} if has_rank else {}
                )
                yield Comparison(f"{name}_{count}", "challenger", keys)

    def claims(
        self, faced: Mapping[str, ComparisonKind], arms: Mapping[str, dict[str, Any]]
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each claim's name and own keys, for a subject that faces these arms."""
        classical = [arm for arm, kind in faced.items() if kind != "approximation"]
        if self.train_sizes:
            yield "fewer_rows", {"kind": "fewer_rows", "against": classical}
        if self.parameter_counts:
            counted = [arm for arm in classical if arms[arm]["model"] in _COUNTED]
            yield "fewer_parameters", {"kind": "smallest_match", "against": counted}
        if self.bonds:
            cut = [arm for arm in faced if arm not in classical and "bond" in arms[arm]]
            yield "large_bond", {"kind": "smallest_match", "size": "bond", "against": cut}
