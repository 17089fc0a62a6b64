"""The commands under schedulers: signals, time limits, closed streams and scarce memory."""

import os
import signal
import time

import numpy as np
import pytest
from support import DEMO, settings, shell, started, svmlight_text, text, write

NEWS = DEMO / "news.conll"


@pytest.fixture
def endless():
    """Noise with a huge C, which no solver finishes soon."""
    rng = np.random.default_rng(0)
    write("noise", svmlight_text(100 + rng.normal(size=(1500, 10)), rng.integers(1, 3, 1500)))
    return ["-c", "1e12", "-e", "1e-9", "noise", "model"]


def wait_until_solving(process):
    assert any("solving: pass" in line for line in process.stderr)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(("ssvm-learn", name) for name in ("TERM", "INT", "HUP", "XCPU", "USR1", "USR2", "KILL")),
        ("ssvm-learn -w 4", "TERM"),
    ],
)
def test_a_signal_leaves_the_model_alone(ssvm, endless, command, name):
    number = getattr(signal, f"SIG{name}")
    write("model", "old")
    with started([*command.split(), "-v", 2, *endless]) as process:
        wait_until_solving(process)
        process.send_signal(number)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == -number and text("model") == "old"
    if name == "KILL":
        assert sorted(os.listdir()) == ["model", "noise"]
    else:
        assert settings("model.partial")["stopped-by"] == "signal"
        assert "did not converge" in ssvm("classify", "noise", "model.partial").err


def test_a_burst_of_signals_is_one_request(endless):
    with started(["ssvm-learn", "-v", 2, *endless]) as process:
        wait_until_solving(process)
        process.send_signal(signal.SIGUSR1)
        for number in [signal.SIGUSR1, signal.SIGTERM] * 50:
            process.send_signal(number)
            time.sleep(0.002)
        process.communicate(timeout=60)
    assert process.returncode < 0 and settings("model.partial")["stopped-by"] == "signal"


@pytest.mark.parametrize("attempt", range(3))
def test_gnu_timeout_keeps_the_model_so_far(endless, attempt):
    """Its alarm is sent by hand, so that it comes while the solver runs."""
    with started(["timeout", 600, "ssvm-learn", "-v", 2, *endless]) as process:
        wait_until_solving(process)
        process.send_signal(signal.SIGALRM)
        process.communicate(timeout=60)
    assert process.returncode == 124 and settings("model.partial")["stopped-by"] == "signal"


def test_a_signal_that_nohup_ignores_stays_ignored(endless):
    with started(["nohup", "ssvm-learn", "-v", 2, *endless]) as process:
        wait_until_solving(process)
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGUSR2)
        process.communicate(timeout=60)
    assert process.returncode == -signal.SIGUSR2


@pytest.mark.parametrize("command", [["learn"], ["kernel"]])
def test_a_time_limit_saves_the_model_so_far(ssvm, endless, command):
    assert "stopped by max-time" in ssvm(*command, "--max-time", 0.2, *endless).err
    assert settings("model")["converged"] == "no"
    ssvm("classify", "noise", "model")


def test_pairs_of_classes_are_not_begun_after_the_time_limit(ssvm):
    x = np.random.default_rng(0).normal(size=(900, 3))
    write("data", svmlight_text(x, np.arange(900) % 300))
    result = ssvm("kernel", "-t", 2, "-c", 1, "--max-time", 1e-9, "data", "model", status=1)
    assert "before one whole pass" in result.err


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
def test_a_limit_that_leaves_no_whole_pass_keeps_the_old_model(ssvm, endless, solver):
    write("model", "the old model")
    result = ssvm("learn", "--solver", solver, "--max-time", 1e-9, *endless, status=1)
    assert "before one whole pass" in result.err and text("model") == "the old model"


def test_a_time_limit_ends_a_wait_for_data():
    os.mkfifo("pipe")
    result = shell("ssvm-learn --max-time 0.01 pipe model")
    assert result.returncode == 1 and "before the data was read" in result.stderr


def test_closed_streams_lose_no_model(news_model):
    assert shell(f"ssvm-learn {NEWS} model <&- >&- 2>&-").returncode == 0
    assert text("model") == text(news_model)
    assert "cannot write" in shell(f"ssvm-learn {NEWS} - >&-").stderr
    assert "cannot read" in shell("ssvm-learn - model <&-").stderr


def test_running_out_of_memory_is_one_line_and_harms_no_file():
    write("model", "old")
    write("data", "".join(f"{t % 4900} qid:1 {t}:1\n" for t in range(20_000)))
    result = shell("ulimit -v 1000000; ssvm-learn -v 0 -c 1 --threads 1 data model")
    assert result.returncode == 1 and result.stderr.splitlines()[-1].startswith("out of memory")
    assert "Traceback" not in result.stderr and text("model") == "old"


def test_control_characters_are_shown_escaped(ssvm):
    write("data", "a\tX\x1b[2J\nb\tY\x9b\u202e\n")
    shown = [
        *ssvm("learn", "data", "model"),
        *ssvm("inspect", "model"),
        *ssvm("inspect", "data"),
        *ssvm("classify", write("test", "a\tZ\x1b]0;\nb\tY\x9b\u202e\n"), "model", "out"),
        *ssvm("eval", "out"),
        *ssvm("learn", "no\x1bfile", "model", status=1),
    ]
    assert not set("".join(shown)) & set("\x1b\x9b\u202e")
    assert "X\\x1b[2J" in shown[2] and "X\x1b[2J" in text("out")


@pytest.mark.parametrize(
    "options", [["--folds", 1001], ["-c", ",".join(["1"] * 101), "--stiffness", "0," * 100 + "0"]]
)
def test_options_that_multiply_work_have_limits(ssvm, news_model, options):
    assert "Error" in ssvm("adapt", "--prior", news_model, *options, NEWS, "model", status=2).err
