"""The stages of the workflow: what each writes, and which source can change its result."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from qreferee.store.digests import digest_bytes, digest_json
from qreferee.store.jobs import TIMINGS

PACKAGE = Path(__file__).parents[1]
_SOURCE_SUFFIXES = {".py", ".j2", ".html", ".css", ".tex"}
_CORE = (
    "errors.py", "findings.py", "names.py", "spelling.py", "strict.py", "store", "worker.py",
    "stages/__init__.py", "stages/scoring.py",
)  # fmt: skip
_MODELS = ("evaluation", "models", "simulators/*.py", "datasets", "statistics")
# A job that fits arms names those of these that its arms run on, with their digests.
ENGINES = ("hybrids", "circuits", "simulators/gates", "simulators/ising", "simulators/photonic")
_BOLTZMANN = ("simulators/__init__.py", "simulators/boltzmann", "simulators/compiled.py")
_CLAIMS = (*_MODELS, "hybrids", "circuits", "simulators", "claims")


@dataclass(frozen=True)
class Stage:
    """A rule of the workflow: its function, the source that it loads and what it writes.

    `function` lives in `qreferee.stages`. `local` stages are too short for a cluster.
    Artifacts named in `required` are published. Those in `omissible` hold rows of data.
    A stage that `reveals` gives a frozen study's confirmatory results away.
    """

    function: str
    source: tuple[str, ...]
    required: tuple[str, ...] = ()
    omissible: tuple[str, ...] = ()
    local: bool = False
    reveals: bool = False

    @property
    def artifacts(self) -> tuple[str, ...]:
        return *self.required, *self.omissible


STAGES = {
    "commit_seeds": Stage("commit_seeds:commit_seeds", (), ("seeds",), local=True),
    "preflight": Stage("preflight:preflight", _MODELS, ("preflight",), local=True),
    # The hash of a short row, such as a step of a series, gives its values away.
    "materialize": Stage(
        "materialize:materialize", ("datasets",), (), ("used_rows", "dataset"), local=True
    ),
    "prepare": Stage(
        "prepare:prepare",
        _MODELS,
        omissible=("development", "scored", "development_inputs", "scored_inputs"),
    ),
    "prepare_series": Stage("prepare:prepare_series", _MODELS, omissible=("development", "scored")),
    "tune": Stage("tune:tune", _MODELS, ("ledger",)),
    "features": Stage("features:features", _MODELS, omissible=("features",)),
    "readout": Stage("readout:readout", _MODELS, ("cell_scores",), ("predictions",), reveals=True),
    "probe": Stage("probe:probe", _CLAIMS, omissible=("probe",), reveals=True),
    # Local, so that the token and the go-ahead are never needed on a cluster's nodes.
    "acquire": Stage(
        "acquire:acquire",
        (*_MODELS, "simulators", "hardware"),
        (),
        ("acquire",),
        local=True,
        reveals=True,
    ),
    "instances": Stage(
        "boltzmann:instances", _BOLTZMANN, ("instances", "terms", "representations"), reveals=True
    ),
    "trajectories": Stage(
        "boltzmann:trajectories",
        _BOLTZMANN,
        ("trajectories", "replays"),
        ("states", "replay_states"),
        reveals=True,
    ),
    "longer_trajectories": Stage(
        "boltzmann:longer_trajectories", _BOLTZMANN, ("longer_trajectories",), reveals=True
    ),
    "analyse": Stage(
        "analyse:analyse",
        (*_CLAIMS, "protocol"),
        ("analysis", "claims", "scores"),
        ("row_predictions",),
        reveals=True,
    ),
    "resources": Stage("resources:resources", _MODELS, omissible=(f"{TIMINGS}shown",), local=True),
    "format_tables": Stage("present:format_tables", ("report",), ("tables",), local=True),
    "figures": Stage("present:figures", ("report",), ("figures",), local=True),
    "report": Stage("present:report", ("report",), ("report",), local=True),
}


def source_files(folder: Path) -> list[Path]:
    # Editors keep their locks and swap files under hidden names.
    return sorted(path for path in folder.rglob("[!.]*") if path.suffix in _SOURCE_SUFFIXES)


def read_source(path: Path) -> bytes:
    """A source file's bytes, the same whichever line ends git checked it out with."""
    return path.read_bytes().replace(b"\r\n", b"\n")


def stage_files(stage: str) -> list[Path]:
    module = STAGES[stage].function.partition(":")[0]
    patterns = (*_CORE, *STAGES[stage].source, f"stages/{module}.py")
    listed = [path for pattern in patterns for path in PACKAGE.glob(pattern) if path.name[0] != "."]
    return sorted({file for path in listed for file in source_files(path) or [path]})


def files_digest(files: list[Path]) -> str:
    return digest_json(
        {file.relative_to(PACKAGE).as_posix(): digest_bytes(read_source(file)) for file in files}
    )


@cache
def code_digest(stage: str) -> str:
    return files_digest(stage_files(stage))
