"""The terminal. Markup is off, so that users' text prints as it is."""

from rich.console import Console
from rich.text import Text

from qreferee.findings import Alarm

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
say = console.print


def say_alarms(alarms: list[Alarm]) -> None:
    for alarm in alarms:
        say(Text.assemble((f"Alarm ({alarm.name}): ", "yellow"), alarm.detail))
