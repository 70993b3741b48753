"""Check a study's whole chain, from the cited digest to each published file.

It reads bytes only: nothing from the study is imported, unpickled or run.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from qreferee.errors import ArtifactError, FreezeError
from qreferee.protocol.drift import drift
from qreferee.running.citation import parse_citation
from qreferee.running.result_links import artifact_faults, export_faults, manifest_faults
from qreferee.store.faults import MALFORMED, Fault
from qreferee.store.freeze_links import link_faults
from qreferee.store.frozen import SUMS, Freeze, freeze_faults, open_freeze
from qreferee.store.layout import Study
from qreferee.store.manifest import Manifest, State, read_manifest, survey


@dataclass
class Verification:
    """What checking a study found.

    `freeze` and `manifest` are set where they could be read. `states` is by result file.
    `matched` says whose digest was cited: that of the "freeze" or of the "results".
    """

    faults: list[Fault] = field(default_factory=list)
    freeze: Freeze | None = None
    manifest: Manifest | None = None
    states: dict[str, State] = field(default_factory=dict)
    matched: str | None = None

    def files(self, state: State) -> list[str]:
        return [path for path, found in self.states.items() if found == state]

    @contextmanager
    def blaming(self, path: Path) -> Iterator[None]:
        """Whatever a stranger's files hold, a check that cannot be made is a fault, not a crash."""
        try:
            yield
        except (ArtifactError, FreezeError, OSError) as error:
            self.faults.append(Fault("damaged", path, str(error)))
        except MALFORMED:
            self.faults.append(Fault("damaged", path, "it is not as qreferee writes it"))


def has_results(study: Study) -> bool:
    """Snakemake makes folders ahead of its jobs, and a device's counts may precede any run."""
    files = (path for path in study.results.rglob("[!.]*") if not path.is_dir())
    return any(not path.is_relative_to(study.counts) for path in files)


def verify_study(study: Study, expect: str | None = None) -> Verification:
    """`expect` is a cited digest: the freeze's, or that of the results, which covers the freeze."""
    cited = None if expect is None else parse_citation(expect)
    found = Verification()
    if study.frozen.exists():
        with found.blaming(study.frozen):
            _check_freeze(study, found)
    if has_results(study) or not study.frozen.exists():
        with found.blaming(study.manifest):
            _check_results(study, found)
    if cited:
        with found.blaming(study.frozen):
            _check_citation(study, found, cited)
    return found


def _check_freeze(study: Study, found: Verification) -> None:
    found.faults += freeze_faults(study.frozen)
    if not found.faults and (freeze := open_freeze(study)):
        found.freeze = freeze
        found.faults += link_faults(freeze)
        found.faults += drift(study, freeze)


def _check_results(study: Study, found: Verification) -> None:
    try:
        found.manifest = manifest = read_manifest(study)
    except ArtifactError:
        state = "damaged" if study.manifest.exists() else "missing"
        detail = "without it no result can be checked; restore it, or finish running the study"
        found.faults.append(Fault(state, study.manifest, detail))
        return
    found.states = survey(study, manifest)
    for bad in ("damaged", "missing", "unlisted"):
        found.faults += [Fault(bad, study.results / path) for path in found.files(bad)]
    found.faults += manifest_faults(study, manifest, found.freeze)
    found.faults += artifact_faults(study, manifest, set(found.files("intact")))
    if not found.faults:
        found.faults += export_faults(study, manifest)


def _check_citation(study: Study, found: Verification, cited: str) -> None:
    parts = {"freeze": found.freeze, "results": found.manifest}
    digests = {name: part.digest for name, part in parts.items() if part}
    found.matched = next((name for name in digests if digests[name].startswith(cited)), None)
    if found.matched:
        return
    has = " and ".join(f"the {name} digest {digest}" for name, digest in digests.items())
    detail = f"the study has {has or 'no digest'}, not the expected {cited}"
    amendments = found.freeze.record["amendments"] if found.freeze else []
    if later := [each for each in amendments if each["previous"].startswith(cited)]:
        detail += f", a freeze that was since amended: {later[0]['reason']}"
    elif not found.faults:
        detail += ". Its files agree with each other, so the digest is mistyped or another study's"
    path = study.frozen / SUMS if study.frozen.exists() else study.manifest
    found.faults.append(Fault("changed", path, detail))
