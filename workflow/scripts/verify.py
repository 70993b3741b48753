"""The entry point of the rule `verify`."""

import sys

from qreferee.cli import main

sys.argv[1:] = ["verify"]
main()
