"""What differs in training from one structure to another, with a file for each."""

from importlib import import_module

from ...data.dataset import Dataset
from .rules import Rules


def rules_for(data: Dataset) -> Rules:
    """Return the rules in the file that is named after the data's structure."""
    return import_module(f".{data.schema.structure.name}", __package__).RULES
