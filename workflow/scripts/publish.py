"""The entry point of the rule `publish`: publish.py STUDY."""

import sys
from pathlib import Path

from qreferee.errors import exit_on_error
from qreferee.running.publish import publish
from qreferee.running.run import Run
from qreferee.store.layout import Study

with exit_on_error():
    publish(Run.saved(Study(Path(), sys.argv[1])))
