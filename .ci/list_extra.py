"""Prints the requirements of one of the installed project's extras, or else its own."""

import sys
from importlib.metadata import requires

for requirement in requires("prior_ssvm") or []:
    package, _, marker = requirement.partition(";")
    if (f'extra == "{sys.argv[1]}"' in marker) if sys.argv[1:] else not marker:
        print(package)
