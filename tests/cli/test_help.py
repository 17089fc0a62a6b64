"""--help lists every option once, under a heading, with the everyday ones first."""

import importlib
import re

import pytest

COMMANDS = ["learn", "adapt", "distill", "classify", "eval", "compare", "inspect", "kernel"]


def sections(page):
    """The first flag of each option, by heading."""
    parts = re.split(r"^(\S.*):\n", page, flags=re.MULTILINE)
    rows = (re.findall(r"^  (-[\w?-]+)", part, re.MULTILINE) for part in parts[2::2])
    return dict(zip(parts[1::2], rows, strict=True))


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples(ssvm, name):
    for flag in ("--help", "-h", "-?"):
        assert "Examples:\n    ssvm-" in ssvm(name, flag).out


@pytest.mark.parametrize("name", COMMANDS)
def test_each_option_stands_once_in_a_short_section(ssvm, name):
    found = sections(ssvm(name, "--help").out)
    assert next(iter(found)) == "Everyday options"
    assert all(0 < len(flags) <= 11 for flags in found.values())
    *listed, last = (flag for flags in found.values() for flag in flags)
    assert last in ("-h", "-?")
    parameters = importlib.import_module(f"prior_ssvm.cli.{name}_command").command.params
    shown = [x.opts[0] for x in parameters if x.param_type_name == "option" and not x.hidden]
    assert sorted(listed) == sorted(shown)


def test_adapting_starts_with_the_prior_and_says_what_it_may_be(ssvm):
    page = ssvm("adapt", "--help").out
    description = page.partition("Examples:")[0]
    assert "transformer" in description and "CRF" in description
    heading_of = {flag: name for name, flags in sections(page).items() for flag in flags}
    assert next(iter(heading_of)) == "--prior"
    assert heading_of["-e"] == "The solver" and "orders" in heading_of["--e"]
