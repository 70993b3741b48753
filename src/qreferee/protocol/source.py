"""The source that a freeze archives: the package as its wheel lays it out, and the user's files."""

from pathlib import Path

from qreferee.store.frozen import USER_FOLDER
from qreferee.store.stage_table import PACKAGE, read_source, source_files
from qreferee.store.user_files import read_user_file

_BUNDLED = "bundled"


def workflow_root() -> Path:
    """The folder with the Snakefile: inside an installed package, or the top of a checkout."""
    return PACKAGE / _BUNDLED if (PACKAGE / _BUNDLED).is_dir() else PACKAGE.parents[1]


def source_members(project: Path, user_files: list[str]) -> dict[str, bytes]:
    root = workflow_root()
    patterns = ("Snakefile", "workflow/**/*.smk", "workflow/**/*.py", "profiles/*/config.yaml")
    workflow = (path for pattern in patterns for path in root.glob(pattern))
    package = {path.relative_to(PACKAGE): path for path in source_files(PACKAGE)}
    package |= {_BUNDLED / path.relative_to(root): path for path in workflow}
    members = {f"qreferee/{name.as_posix()}": read_source(path) for name, path in package.items()}
    return members | {f"{USER_FOLDER}/{path}": read_user_file(project, path) for path in user_files}
