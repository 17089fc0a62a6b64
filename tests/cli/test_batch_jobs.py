"""The installed commands as processes: pipes, full disks and terminals."""

import fcntl
import os
import pty
import struct
import subprocess
import termios
from importlib.metadata import version
from pathlib import Path

import pytest
from support import DEMO, ENVIRONMENT, INTEROP, shell, text, write

from prior_ssvm.system import resources

NEWS = DEMO / "news.conll"


@pytest.mark.parametrize(
    "command",
    [
        f"ssvm-adapt -c 1 --prior out {NEWS} out",
        f"ssvm-classify {NEWS} prior out",
        f"ssvm-learn {NEWS} out.gz",
    ],
)
def test_a_failed_write_harms_nothing(news_model, command):
    for name in ("out", "out.gz", "prior"):
        write(name, news_model.read_bytes())
    # Under this limit Python would cache a module cut short, and fail on it in every later test.
    result = shell(f"ulimit -f 4; PYTHONDONTWRITEBYTECODE=1 {command}")
    assert result.returncode == 1
    assert "cannot write" in result.stderr and "Traceback" not in result.stderr
    assert text("out") == text("out.gz") == text(news_model) and len(os.listdir()) == 3


@pytest.mark.parametrize("unnamed_files", [True, False])
def test_a_late_fault_in_the_input_leaves_the_old_predictions(
    ssvm, news_model, monkeypatch, unnamed_files
):
    if not unnamed_files:
        isdir = os.path.isdir
        monkeypatch.setattr(os.path, "isdir", lambda x: x != "/proc/self/fd" and isdir(x))
    ssvm("classify", NEWS, news_model, "out")
    old = text("out")
    ssvm("classify", write("test", text(NEWS) * 30 + "a\tb\tc\n"), news_model, "out", status=1)
    assert text("out") == old and sorted(os.listdir()) == ["out", "test"]


def test_outputs_are_checked_before_any_work(ssvm, news_model):
    write("data", "not even data")
    os.symlink("data", "link")
    os.link("data", "twin")
    for output, cause in (
        ("missing/model", "cannot write"),
        (".", "directory"),
        ("x" * 300, "cannot write"),
        ("data", "overwrite"),
        ("link", "overwrite"),
        ("twin", "overwrite"),
    ):
        assert cause in ssvm("learn", "data", output, status=1).err
    assert "overwrite" in ssvm("classify", "data", news_model, news_model, status=1).err
    assert "overwrite" in ssvm("learn", "--json", "model", "data", "model", status=1).err
    assert text("data") == "not even data"


def test_replacing_a_model_keeps_its_link_and_mode(ssvm):
    os.chmod(write("real", "old"), 0o640)
    os.symlink("real", "link")
    ssvm("learn", INTEROP / "seq.train", "link")
    assert (
        Path("link").is_symlink()
        and os.stat("real").st_mode & 0o777 == 0o640
        and text("real").endswith("[end]\n")
    )


def test_pipes_devices_and_concurrent_jobs(news_model):
    result = shell(f"""set -e
        gzip -c {NEWS} | ssvm-learn - - > piped
        ssvm-learn <(cat {NEWS}) /dev/null
        ssvm-learn {NEWS} shared & ssvm-learn {NEWS} shared; wait $!
        ssvm-classify {NEWS} <(cat piped) >(cat > substituted); wait $!
        echo first > appended; ssvm-classify {NEWS} piped /dev/stdout >> appended
        cat piped | ssvm-inspect - | grep -c Strongest""")
    assert result.returncode == 0, result.stderr
    assert text("piped") == text("shared") == text(news_model)
    assert text("appended") == "first\n" + text("substituted")
    assert Path("/dev/null").is_char_device()


def test_a_closed_pipe_ends_quietly(news_model):
    write("long", text(NEWS) * 40)
    result = shell(f"ssvm-classify long {news_model} - | head -1; echo ${{PIPESTATUS[0]}}")
    assert result.stderr == "" and result.stdout.splitlines()[1] == "141"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_standard_output_is_an_error(news_model):
    for target in ("- > /dev/full", "/dev/full", "> /dev/full"):
        result = shell(f"ssvm-classify {NEWS} {news_model} {target}")
        assert (
            result.returncode == 1
            and "No space" in result.stderr
            and "Traceback" not in result.stderr
        )


def test_bars_appear_only_on_a_terminal():
    assert shell(f"ssvm-learn -v 0 {NEWS} model").stderr == ""
    assert "\r" not in shell(f"ssvm-learn {NEWS} model").stderr
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    subprocess.run(
        ["ssvm-learn", NEWS, "model"],
        env=ENVIRONMENT | {"TQDM_MININTERVAL": "0"},
        stderr=terminal,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    shown = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(terminal)
    assert "solving: pass 1 [00:0" in shown and "gap about" in shown


def test_a_small_job_imports_nothing_heavy():
    imports = shell(f"PYTHONPROFILEIMPORTTIME=1 ssvm-learn {NEWS} model").stderr
    heavy = ["scipy", "tqdm"]
    if not version("numpy").startswith("1."):  # which imports it unasked
        heavy.append("numpy.random")
    assert "numpy" in imports and not any(name in imports for name in heavy)


@pytest.mark.parametrize(
    "options",
    [
        "-c 0",
        "-c nan",
        "-c 1,x",
        "-e -1",
        "--threads 0",
        "--encoding nope",
        "-w 4 --solver n-slack",
        "--seed-labels",
        "--label-column x",
    ],
)
def test_bad_usage_exits_with_2(ssvm, options):
    assert "Error" in ssvm("learn", *options.split(), NEWS, "model", status=2).err


def test_threads_and_memory_respect_cgroups_and_omp(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    os.makedirs("proc/self")
    os.makedirs("sys/fs/cgroup/jobs/mine")
    write("proc/self/cgroup", "0::/jobs/mine\n")
    write("sys/fs/cgroup/jobs/mine/cpu.max", "max 100000\n")
    assert resources.default_threads(".") == 16
    write("sys/fs/cgroup/jobs/cpu.max", "250000 100000\n")
    write("sys/fs/cgroup/jobs/memory.max", "1000000\n")
    resources._cpu_quotas.cache_clear()
    assert resources.default_threads(".") == 3 and resources.memory_limit(".") == 1000000
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert resources.default_threads(".") == 2
