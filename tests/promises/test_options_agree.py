"""An option has one name as a field of Config, as a flag and as a keyword."""

import importlib
import inspect
from dataclasses import fields

import pytest

import prior_ssvm
from prior_ssvm.training.config import Config

SHELL_ONLY = {"train", "target", "model", "json", "verbosity", "version"}
OTHER_SPELLINGS = {"numbered_solver"}
FILES = {"prior", "source", "dev", "template", "suspects"}


def flags(command):
    module = importlib.import_module(f"prior_ssvm.cli.{command}_command")
    return {flag.name for flag in module.command.params if flag.expose_value}


def keywords(function):
    return {name.lower() for name in inspect.signature(function).parameters}


@pytest.mark.parametrize(
    ("command", "function"),
    [("learn", prior_ssvm.train), ("adapt", prior_ssvm.adapt), ("kernel", prior_ssvm.train_kernel)],
)
def test_flags_keywords_and_the_configuration_agree(command, function):
    names = flags(command) - SHELL_ONLY - OTHER_SPELLINGS
    own = keywords(function) - {"x", "y", "lengths"}
    assert names - keywords(prior_ssvm.read) <= own <= names
    assert own - FILES - {"structure"} <= {field.name for field in fields(Config)}
