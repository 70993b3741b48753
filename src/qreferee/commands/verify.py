"""`qreferee verify`."""

from pathlib import Path

from rich.text import Text

from qreferee.commands.console import say
from qreferee.errors import ArtifactError
from qreferee.running.verify import Verification, verify_study
from qreferee.store.layout import Study, studies_in


def verify(project: Path, name: str | None, expect: str | None, recompute: bool) -> bool:
    """Whether the named study, or else each one that is frozen or has been run, is intact."""
    found = {*studies_in(project, "results/*/"), *studies_in(project, "frozen_source/*/")}
    studies = [Study(project, name)] if name else sorted(found, key=lambda study: study.name)
    if name and studies[0] not in found:
        raise ArtifactError(f"There is no study '{name}' here that has been frozen or run.")
    if expect is not None and len(studies) != 1:
        raise ArtifactError(
            "--expect concerns one study. Name it: qreferee verify NAME --expect ..."
        )
    if not studies:
        say("No study here has been frozen or run, so there is nothing to verify.")
    return all([_verify_one(study, expect, recompute) for study in studies])  # noqa: C419


def _verify_one(study: Study, expect: str | None, recompute: bool) -> bool:
    found = verify_study(study, expect)
    if found.faults:
        say(Text(f"{study.name}: NOT intact", "bold red"))
        for fault in found.faults:
            say(f"  {fault}")
        return False
    _say_intact(study, found)
    if not recompute:
        return True

    from qreferee.commands.recompute import recompute_and_say

    return recompute_and_say(study, found)


def _say_intact(study: Study, found: Verification) -> None:
    say(Text(f"{study.name}: intact", "bold green"))
    say(f"  freeze digest:  {found.freeze.digest}" if found.freeze else "  a draft, so exploratory")
    if found.manifest is None:
        say("  It has not been run, so only the freeze was checked.")
        return
    say(f"  results digest: {found.manifest.digest}")
    checked, omitted = found.states["intact"], found.states["omitted"]
    absent = f"; {omitted:,} omissible files are absent" if omitted else ""
    say(f"  Checked {checked:,} of {checked + omitted:,} result files{absent}.")
