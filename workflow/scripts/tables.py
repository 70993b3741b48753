"""The entry point of the rule `tables`."""

import sys

from qreferee.cli import main

sys.argv[1:] = ["tables", "--archived"]
main()
