"""Prints the requirements of one of the installed project's extras, or else its own."""

import sys
from importlib.metadata import requires

extra = sys.argv[1] if len(sys.argv) > 1 else None
for requirement in requires("prior_ssvm") or []:
    package, _, marker = requirement.partition(";")
    is_wanted = not marker if extra is None else f'extra == "{extra}"' in marker
    if is_wanted:
        print(package)
