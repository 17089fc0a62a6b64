"""--help has the everyday options, and --help-all lists every option once, under a heading."""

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
    found = sections(ssvm(name, "--help-all").out)
    assert next(iter(found)) == "Everyday options"
    assert all(0 < len(flags) <= 11 for flags in found.values())
    listed = [flag for flags in found.values() for flag in flags if flag not in ("-h", "-?")]
    parameters = importlib.import_module(f"prior_ssvm.cli.{name}_command").command.params
    shown = [x.opts[0] for x in parameters if x.param_type_name == "option" and not x.hidden]
    assert sorted(listed) == sorted(shown)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_short_help_fits_two_screens_and_counts_what_it_leaves_out(ssvm, name):
    page = ssvm(name, "--help").out
    whole = sections(ssvm(name, "--help-all").out)
    everyday = whole.pop("Everyday options")
    assert len(page.splitlines()) <= 48
    assert sections(page) == {"Everyday options": everyday}
    assert f"--help-all lists {sum(map(len, whole.values()))} more options" in page


def test_adapting_starts_with_the_prior_and_says_what_it_may_be(ssvm):
    page = ssvm("adapt", "--help-all").out
    description = page.partition("Examples:")[0]
    assert "transformer" in description and "CRF" in description
    heading_of = {flag: name for name, flags in sections(page).items() for flag in flags}
    assert next(iter(heading_of)) == "--prior"
    assert heading_of["-e"] == "The solver" and "orders" in heading_of["--e"]
