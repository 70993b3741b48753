"""`qreferee verify`."""

from collections import Counter
from pathlib import Path

from rich.text import Text

from qreferee.commands.console import say
from qreferee.errors import ArtifactError
from qreferee.running.citation import ALL_DIGITS, parse_citation
from qreferee.running.locate import located
from qreferee.running.verify import Verification, verify_study
from qreferee.store.jobs import TIMINGS
from qreferee.store.layout import Study, studies_in

_MOST_NAMED = 5


def verify(project: Path, target: str | None, expect: str | None, recompute: bool) -> bool:
    """Whether every study in a name, folder or zip is intact. A digest picks its own."""
    cited = None if expect is None else parse_citation(expect)
    with located(project, target) as studies:
        if not studies:
            nothing = "No study here has been frozen or run, so there is nothing to verify."
            if cited or not studies_in(project, "config/*.yaml"):
                raise ArtifactError(f"{nothing} To check a bundle: qreferee verify BUNDLE.zip")
            say(nothing)
        checked = [(study, verify_study(study, cited)) for study in studies]
        meant = [(study, found) for study, found in checked if found.matched] or checked
        outcomes = [_conclude(study, found, cited, recompute) for study, found in meant]
    return all(outcomes)


def _conclude(study: Study, found: Verification, cited: str | None, recompute: bool) -> bool:
    place = f" in {study.project}" if study.project != Path() else ""
    if found.faults:
        say(Text(f"{study.name}{place}: NOT intact", "bold red"))
        for fault in found.faults:
            say(f"  {fault}")
    else:
        say(Text(f"{study.name}{place}: intact", "bold green"))
        _say_digests(found)
        _say_match(found, cited)
    _say_omitted(study, found.files("omitted"))
    if found.faults or not recompute or found.manifest is None:
        return not found.faults

    from qreferee.commands.recompute import recompute_and_say

    return recompute_and_say(study, found.manifest)


def _say_digests(found: Verification) -> None:
    say(f"  freeze digest:  {found.freeze.digest}" if found.freeze else "  a draft, so exploratory")
    if found.manifest is None:
        say("  There are no results here, so only the freeze was checked.")
        return
    say(f"  results digest: {found.manifest.digest}")
    say(f"  Checked {len(found.files('intact')):,} of {len(found.states):,} result files.")


def _say_match(found: Verification, cited: str | None) -> None:
    if cited is None:
        return
    extent = f", as far as its {len(cited)} digits go" * (len(cited) < ALL_DIGITS)
    say(f"  The cited digest is the {found.matched} digest{extent}.")
    if found.matched == "freeze" and found.manifest:
        say("  It pins the protocol, data and source. To test the numbers too, use --recompute.")


def _say_omitted(study: Study, paths: list[str]) -> None:
    if len(paths) <= _MOST_NAMED:
        for path in paths:
            say(f"  left out, which is allowed: {study.results / path}")
        return
    folders = (Path(path).parent.name or path for path in paths)
    kinds = Counter("timings" if name.startswith(TIMINGS) else name for name in folders)
    counts = ", ".join(f"{files:,} {kind}" for kind, files in kinds.items())
    say(f"  left out, which is allowed (rows and intermediate files): {counts}")
