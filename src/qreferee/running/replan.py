"""Plan a frozen protocol afresh: `python -m qreferee.running.replan 1 STUDY PLAN_FILE USER_FOLDER`.

A later qreferee runs this from the archive, to check the frozen plan. It needs no data. The first
argument is the version of this command.
"""

import sys
from pathlib import Path

from qreferee.datasets.source import Profile, Source
from qreferee.errors import FormatError, exit_on_error
from qreferee.protocol.document import parse_document
from qreferee.protocol.plan import make_plan
from qreferee.protocol.planner import Planner
from qreferee.protocol.schema import parse_protocol
from qreferee.store.frozen import TYPED_PROTOCOL, Freeze
from qreferee.store.layout import Study


def replan(version: str, name: str, plan_file: str, user_folder: str) -> None:
    if version != "1":
        raise FormatError("The request for a plan", version)
    freeze = Freeze(Study(Path(), name).frozen)
    protocol = parse_protocol(parse_document(freeze.read(TYPED_PROTOCOL), freeze.folder))

    class FrozenPlanner(Planner):
        def profile(self, source: Source) -> Profile:
            dataset = next(n for n, known in protocol.sources().items() if known == source)
            return Profile.model_validate(freeze.record["data"][dataset]["profile"])

    planner = FrozenPlanner(Study(Path(user_folder), name), freeze.record)
    Path(plan_file).write_bytes(make_plan(protocol, planner).to_bytes())


if __name__ == "__main__":
    with exit_on_error():
        replan(*sys.argv[1:])
