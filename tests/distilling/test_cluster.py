"""A real Dask cluster on the loopback interface, whose first worker is killed at its work."""

import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest
import stand_in
from distributed import LocalCluster
from support import DEMO, ROOT, started, text, write

import prior_ssvm
from prior_ssvm.distilling import labelling
from prior_ssvm.system import cluster as cluster_module
from prior_ssvm.system.cluster import cluster_at
from prior_ssvm.tagging.file_tagger import FileTagger

# While the file "fuse" exists, the next worker that has done some work dies of SIGKILL.
PRELOAD = f"""
import contextlib, os, sys
sys.path.insert(0, {str(ROOT / "tests")!r})
import pytest, stand_in
def dask_setup(worker):
    log, run = stand_in.install(pytest.MonkeyPatch()), stand_in.StandIn.run
    def mortal(*arguments):
        with contextlib.suppress(FileNotFoundError):
            if len(log) > 40:
                os.unlink("fuse")
                os.kill(os.getpid(), 9)
        return run(*arguments)
    stand_in.StandIn.run = mortal
"""
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@contextmanager
def workers(n, preload=PRELOAD):
    with LocalCluster(n_workers=0, **LOOPBACK) as cluster, ExitStack() as stack:
        command = [
            sys.executable,
            "-m",
            "dask",
            "worker",
            cluster.scheduler_address,
            "--no-nanny",
            "--nthreads",
            1,
        ]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command += ["--preload", write("preload.py", preload)]
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        yield (
            cluster.scheduler_address,
            [stack.enter_context(started(command, **quiet)) for _ in range(n)],
        )


def test_a_cluster_that_loses_workers_gives_the_local_results(ssvm, monkeypatch):
    encoded, news = stand_in.install(monkeypatch), DEMO / "news.conll"
    monkeypatch.setattr(labelling, "_BATCH", 200)
    monkeypatch.setattr(FileTagger, "_chunk_bytes", lambda self: 2000)
    encoder = stand_in.folder("encoder")
    prior_ssvm.train(DEMO / "sports.conll", encoder=encoder, calibrate=True).save("teacher")
    texts = write(
        "texts", "text,label\n" + "".join(f"{n} is {n % 3} past,{n % 3}\n" for n in range(400))
    )
    prior_ssvm.train(texts, encoder=encoder, C=100).save("classifier")
    jobs = [
        ("distill", "teacher", news),
        ("classify", "--output-format", "jsonl", news, "teacher"),
        ("classify", "--nbest", 2, news, "teacher"),
        ("classify", "--explain", texts, "classifier"),
        ("classify", texts, "classifier"),
    ]
    with workers(3) as (address, processes):
        for n, job in enumerate(jobs):
            ssvm(*job, "local")
            encoded.clear()
            if n < 2:
                write("fuse", "")
            ssvm(*job, "--scheduler", address, "remote")
            assert text("remote") == text("local") and not encoded
        assert [process.poll() for process in processes].count(-signal.SIGKILL) == 2


def test_a_map_keeps_its_order_reads_little_ahead_and_reports_failures():
    read = []
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=2, processes=False, protocol="tcp", **LOOPBACK
        ) as local,
        cluster_at(local.scheduler_address) as cluster,
    ):
        for n, found in enumerate(cluster.map(pow, 2, (read.append(k) or k for k in range(20)))):
            assert found == 2**n and len(read) <= n + 4
        with pytest.raises(prior_ssvm.DataError, match="failed on the cluster: ZeroDivisionError"):
            list(cluster.map(pow, 0, [1, -1]))
    assert len(read) == 20


class SlowToFetch:
    """Unpickling it takes longer than a poll, as the transfer of a large result does."""

    def __init__(self, *_):
        pass

    def __reduce__(self):
        return time.sleep, (0.1,)


def test_a_slow_transfer_is_not_cancelled_by_polling(monkeypatch):
    monkeypatch.setattr(cluster_module, "_POLL_SECONDS", 0.01)
    polls = []

    def check():
        polls.append(None)
        assert len(polls) < 1000

    with (
        LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOOPBACK) as local,
        cluster_at(local.scheduler_address) as cluster,
    ):
        assert list(cluster.map(SlowToFetch, 0, [1, 2], check)) == [None, None]


def test_a_worker_that_cannot_import_us_is_reported(ssvm, news_model):
    with workers(1, "import sys; sys.modules['prior_ssvm'] = None") as (address, processes):
        options = "--scheduler", address, DEMO / "sports.conll", news_model
        message = ssvm("classify", *options, status=1).err.splitlines()[-1]
        assert processes[0].poll() is None
    assert message.startswith(f"{address}: a worker cannot run this job")
    assert "install prior_ssvm" in message
