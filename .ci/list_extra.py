"""Prints the requirements of one of the installed project's extras."""

import sys
from importlib.metadata import requires

for requirement in requires("prior_ssvm") or []:
    package, _, marker = requirement.partition(";")
    if f'extra == "{sys.argv[1]}"' in marker:
        print(package)
