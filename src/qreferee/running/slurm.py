"""Defaults for a run on Slurm, which the user's own profiles and options override."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from qreferee.errors import RunError
from qreferee.protocol.source import workflow_root

_LONGEST_POLL_SECONDS = 180
# The resources cluster, clusters and slurm_cluster, or sbatch's own options within slurm_extra.
_NAMES_A_CLUSTER = re.compile(r"(\b|slurm_)clusters?=|--clusters?\b|(?<![\w-])-M")


def slurm_options(options: Sequence[str]) -> list[str] | None:
    """Snakemake's options with the defaults added, or None if the run is not for Slurm."""
    parser = ArgumentParser(prog="qreferee run NAME --", add_help=False)
    parser.add_argument("--executor", "-e")
    parser.add_argument("--profile", action="append")
    asked, others = parser.parse_known_args(options)
    # Snakemake ignores this variable once it is given a profile, as it will be here.
    named = asked.profile or [os.environ.get("SNAKEMAKE_PROFILE", "none")]
    profiles = [name for name in named if name != "none"]
    settings = {key: value for name in profiles for key, value in _settings(name).items()}
    if (asked.executor or settings.get("executor")) != "slurm":
        return None
    _check_setup()
    # Of two profiles or two options, the later wins.
    added = [f"--profile={name}" for name in (workflow_root() / "profiles" / "slurm", *profiles)]
    if "slurm-status-command" not in settings:
        resources = [settings.get(key) for key in ("default-resources", "set-resources")]
        added.append(f"--slurm-status-command={_status_command(str([resources, others]))}")
    return [*added, "--executor=slurm", *others]


def _settings(profile: str) -> dict[str, Any]:
    from configargparse import ConfigFileParserException
    from snakemake.cli import get_profile_dir
    from snakemake.profiles import ProfileConfigFileParser

    if not (found := get_profile_dir(profile)):
        raise RunError(f"There is no Snakemake profile '{profile}'. Name its folder or its file.")
    try:
        with found[1].open() as file:
            return ProfileConfigFileParser().parse(file)
    except ConfigFileParserException as error:
        raise RunError(f"{found[1]} is no valid profile. {error}") from None


def _check_setup() -> None:
    if not find_spec("snakemake_executor_plugin_slurm"):
        raise RunError("Slurm needs a plugin: pip install 'snakemake-executor-plugin-slurm>=2.8'")
    if not shutil.which("sbatch"):
        raise RunError("There is no sbatch here. Start the run on the cluster's login node.")
    if shlex.quote(sys.executable) != sys.executable:
        raise RunError(
            f"Snakemake cannot start '{sys.executable}' on a node, since it does not quote the "
            "path. Install qreferee in a folder whose path has no spaces or special characters."
        )


def _status_command(requests: str) -> str:
    """squeue where it will do: the plugin misses sacct's state "CANCELLED by <user>".

    But squeue may forget a finished job between two polls, and the plugin runs it without
    `--clusters`, so it never shows a job that `requests` send to another cluster.
    """
    shown = subprocess.run(
        ["scontrol", "show", "config"], capture_output=True, text=True, check=False
    ).stdout
    kept = re.search(r"^MinJobAge\s*= (\d+)", shown, re.MULTILINE)
    forgets = kept is not None and 0 < int(kept[1]) <= _LONGEST_POLL_SECONDS
    elsewhere = _NAMES_A_CLUSTER.search(requests) or os.environ.get("SBATCH_CLUSTERS")
    accounting = "accounting_storage/slurmdbd" in shown
    return "sacct" if elsewhere or (forgets and accounting) else "squeue"
