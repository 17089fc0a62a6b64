import importlib
from pathlib import Path

import pytest
from hypothesis import settings
from support import DEMO, Finished

import prior_ssvm

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=100, database=None
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--data", help="folder of real corpora, laid out as docs/study.md says")


@pytest.fixture
def corpora(request):
    if not request.config.getoption("--data"):
        pytest.skip("needs real corpora: make test DATA=FOLDER")
    return Path(request.config.invocation_params.dir, request.config.getoption("--data"))


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def ssvm(capfd):
    """Runs a command in this process, and checks its exit status."""

    def run(name, *arguments, status=0):
        command = importlib.import_module(f"prior_ssvm.cli.{name}_command").command
        with pytest.raises(SystemExit) as ending:
            command.main([str(argument) for argument in arguments], f"ssvm-{name}")
        finished = Finished(*capfd.readouterr())
        assert ending.value.code == status, finished.err
        return finished

    return run


@pytest.fixture(scope="session")
def news_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("shared") / "news.model"
    prior_ssvm.train(DEMO / "news.conll").save(path)
    return path
