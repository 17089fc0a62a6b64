"""What differs in training from one structure to another, with a file for each."""

from importlib import import_module

from ...data.dataset import Dataset
from ...data.structures import Structure
from .rules import Rules


def rules_of(structure: Structure) -> Rules:
    """Return the rules in the file that is named after the structure."""
    return import_module(f".{structure.name}", __package__).RULES


def rules_for(data: Dataset) -> Rules:
    return rules_of(data.schema.structure)
