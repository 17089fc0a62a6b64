"""What a release did, later ones do. The fixtures were written by the release itself."""

import inspect
import re
import shutil
from dataclasses import fields

import pytest
from support import INTEROP, ROOT, text
from surface import flags, surface

import prior_ssvm
from prior_ssvm.training.config import Config

RELEASES = sorted((ROOT / "tests/fixtures/releases").iterdir())
RECORDED = [
    pytest.param(command, output, id=f"{release.name} {command}")
    for release in RELEASES
    for command, _, output in (
        entry.partition("\n") for entry in text(release / "transcript.txt").split("$ ssvm-")[1:]
    )
]
NUMBER = r"[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?(?:e[-+][0-9]+)?"


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_released_names_arguments_and_flags_remain(release):
    assert set(text(release / "surface.txt").splitlines()) - set(surface()) == set()


@pytest.mark.parametrize(("command", "output"), RECORDED)
def test_released_commands_print_what_they_did(ssvm, command, output):
    shutil.copytree(INTEROP, ".", dirs_exist_ok=True)
    shutil.copytree(ROOT / "tests/fixtures/models/1", "frozen")
    now = re.sub(r"Runtime in cpu-seconds: .*", "Runtime", ssvm(*command.split()).out)
    if "dval=" not in output:
        assert now == output
        return
    # A solver may take another route, but prints the same lines and finds the same optimum.
    assert re.sub(NUMBER, "N", now) == re.sub(NUMBER, "N", output)
    duals = [float(re.search(f"dval=({NUMBER})", lines)[1]) for lines in (now, output)]
    assert duals[0] == pytest.approx(duals[1], rel=1e-4)


SHELL_ONLY = {"train", "target", "model", "json", "verbosity", "version"}
OTHER_SPELLINGS = {"numbered_solver"}


def keywords(function):
    return {name.lower() for name in inspect.signature(function).parameters}


@pytest.mark.parametrize(
    ("command", "function"),
    [("learn", prior_ssvm.train), ("adapt", prior_ssvm.adapt), ("kernel", prior_ssvm.train_kernel)],
)
def test_flags_keywords_and_the_configuration_agree(command, function):
    names = {flag.name for flag in flags(command) if flag.expose_value}
    names -= SHELL_ONLY | OTHER_SPELLINGS
    own = keywords(function) - {"x", "y", "lengths"}
    assert names - keywords(prior_ssvm.read) <= own <= names
    assert own - {"prior", "source", "dev", "template", "suspects"} <= {
        field.name for field in fields(Config)
    }
