"""`qreferee verify`."""

from collections import Counter
from pathlib import Path

from rich.text import Text

from qreferee.commands.console import say
from qreferee.errors import ArtifactError
from qreferee.running.verify import Verification, has_results, verify_study
from qreferee.store.layout import Study, studies_in

_MOST_NAMED = 40


def verify(project: Path, name: str | None, expect: str | None, recompute: bool) -> bool:
    """Whether the named study, or else each one that is frozen or has been run, is intact."""
    named = (
        [Study(project, name)] if name else studies_in(project, "results/*/", "frozen_source/*/")
    )
    studies = [study for study in named if study.frozen.exists() or has_results(study)]
    if name and not studies:
        raise ArtifactError(f"There is no study '{name}' here that has been frozen or run.")
    if expect is not None and len(studies) != 1:
        raise ArtifactError(
            "--expect concerns one study. Name it: qreferee verify NAME --expect ..."
        )
    if not studies:
        say("No study here has been frozen or run, so there is nothing to verify.")
    outcomes = [_verify_one(study, expect, recompute) for study in studies]
    return all(outcomes)


def _verify_one(study: Study, expect: str | None, recompute: bool) -> bool:
    found = verify_study(study, expect)
    if found.faults:
        say(Text(f"{study.name}: NOT intact", "bold red"))
        for fault in found.faults:
            say(f"  {fault}")
    else:
        _say_intact(study, found)
    _say_omitted(study, found.files("omitted"))
    if found.faults or not recompute or found.manifest is None:
        return not found.faults

    from qreferee.commands.recompute import recompute_and_say

    return recompute_and_say(study, found.manifest)


def _say_intact(study: Study, found: Verification) -> None:
    say(Text(f"{study.name}: intact", "bold green"))
    say(f"  freeze digest:  {found.freeze.digest}" if found.freeze else "  a draft, so exploratory")
    if found.manifest is None:
        say("  There are no results here, so only the freeze was checked.")
        return
    say(f"  results digest: {found.manifest.digest}")
    say(f"  Checked {len(found.files('intact')):,} of {len(found.states):,} result files.")


def _say_omitted(study: Study, paths: list[str]) -> None:
    if len(paths) <= _MOST_NAMED:
        for path in paths:
            say(f"  absent, but omissible: {study.results / path}")
        return
    for folder, files in Counter(Path(path).parent for path in paths).items():
        say(f"  absent, but omissible: {files:,} in {study.results / folder}")
