"""`qreferee freeze` and `qreferee amend`."""

from qreferee.commands.console import say, say_alarms
from qreferee.findings import Alarm
from qreferee.protocol.freeze import amend_study, freeze_study
from qreferee.running.lock import locked
from qreferee.store.frozen import Freeze
from qreferee.store.layout import Study


def freeze(study: Study) -> None:
    with locked(study):
        _announce(study, freeze_study(study))


def amend(study: Study, reason: str) -> None:
    with locked(study):
        amended = amend_study(study, reason)
    say("Amended:")
    for change in amended.record["amendments"][-1]["changes"]:
        say(f"  {change}")
    if exploratory := amended.record["exploratory"]:
        say(f"Results existed, so these claims are now exploratory: {', '.join(exploratory)}")
    _announce(study, amended)


def _announce(study: Study, made: Freeze) -> None:
    for name, data in made.record["data"].items():
        used = data["used_in_drafts"]
        overlap = (
            f"Overlap: drafts or other studies already used {used:,} of them"
            if used
            else "No draft recorded here used any"
        )
        say(f"{name}: {data['held_back']:,} of {data['rows']:,} rows are held back. {overlap}.")
    if lost := made.record["lost_draft_records"]:
        say(f"Overlap unknown: {lost} of the drafts' records of their rows cannot be read.")
    say_alarms([Alarm(**alarm) for alarm in made.plan.alarms])
    say(f"Froze {study.name} in {study.frozen}. Cite this digest, or lodge it with a registry:")
    say(made.digest)
    say(f"Next: qreferee run {study.name}")
