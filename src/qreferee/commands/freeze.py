"""`qreferee freeze` and `qreferee amend`."""

from qreferee.commands.console import say, say_alarms
from qreferee.findings import Alarm
from qreferee.protocol.freeze import amend_study, freeze_study
from qreferee.protocol.history import overlap_caveats
from qreferee.running.lock import locked
from qreferee.running.privacy import keep_rows_out_of_git, per_row_files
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
    keep_rows_out_of_git(study, made.plan)
    for name, data in made.record["data"].items():
        in_doubt = overlap_caveats(made.record | {"data": {name: data}})
        clean = "" if in_doubt else " No draft recorded here used any."
        say(f"{name}: {data['held_back']:,} of {data['rows']:,} rows are held back.{clean}")
        if data["seal"]:
            say("  Earlier runs saw the data or its entry otherwise; their open rows stay open.")
    for caveat in overlap_caveats(made.record):
        say(caveat)
    if files := per_row_files(made.plan):
        say(f"The freeze holds {', '.join(files)}, with a line for each row. Share it with care.")
    say_alarms([Alarm(**alarm) for alarm in made.plan.alarms])
    say(f"Froze {study.name} in {study.frozen}. Cite this digest, or lodge it with a registry:")
    say(made.digest)
    say(f"Next: qreferee run {study.name}")
