"""Where examples come from. Each source gives lines, a table or records, with its first at hand.

files.py opens a path, and objects.py takes what Python holds. A source can be read only once.
"""

from .lines import Lines
from .records import Records
from .table import Table

__all__ = ["Lines", "Records", "Source", "Table"]

Source = Lines | Table | Records
