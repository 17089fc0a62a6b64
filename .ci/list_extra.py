"""Prints the requirements of one of the installed project's extras, or else its own."""

import re
import sys
from importlib.metadata import requires

wanted = sys.argv[1] if len(sys.argv) > 1 else None
for requirement in requires("prior_ssvm") or []:
    # Any other marker, such as one for Python's version, is left for pip to judge.
    clause = re.search(r'(;| and) extra == "(.*)"$', requirement)
    extra = clause[2] if clause else None
    if extra == wanted:
        print(requirement.removesuffix(clause[0]) if clause else requirement)
