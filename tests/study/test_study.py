import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import DEMO, ENVIRONMENT, INTEROP, json_lines, text, write

FILES = [
    "--source",
    DEMO / "news.conll",
    "--target",
    DEMO / "sports.conll",
    "--test",
    DEMO / "sports-test.conll",
]
QUICK = [*FILES, "--sizes", "10,all", "--seeds", 2, "-c", "1,10"]


def results(folder="ssvm-study"):
    rows = json.loads(text(f"{folder}/results.json"))["rows"]
    return [{key: value for key, value in row.items() if "seconds" not in key} for row in rows]


def test_tables_files_and_scores_agree_with_the_commands(ssvm):
    result = ssvm("compare", *QUICK, "--retime", "n-slack")
    for title in (
        "Test F1",
        "Gain over target-only",
        "p-value against prior",
        "Training seconds, n-slack",
    ):
        assert title in result.out
    rows = {(row["method"], row["size"]): row for row in results()}
    assert len(rows) == 14 == len(text("ssvm-study/results.tsv").splitlines()) - 1
    for name in ("score", "time"):
        assert Path(f"ssvm-study/{name}.png").read_bytes().startswith(b"\x89PNG")
    [source] = Path("ssvm-study/fits").glob("*/source.model")
    ssvm("adapt", "--prior", source, "-c", "1,10", DEMO / "sports.conll", "model")
    score = ssvm("classify", DEMO / "sports-test.conll", "model").value("Entity F1 on test set:")
    prior = rows["prior", 15]
    assert prior["scores"][0] == pytest.approx(score, abs=0.005) and prior["words"] == 154
    assert (
        prior["gain"] == pytest.approx(prior["score"] - rows["tgt", 15]["score"])
        and rows["src", 15]["p"] < 0.01
    )


def test_nothing_is_chosen_on_the_test_file(ssvm):
    chosen = []
    for test in ("multi.test", "multi.train"):
        ssvm(
            "compare",
            "--source",
            INTEROP / "multi.train",
            "--target",
            INTEROP / "multi.test",
            "--test",
            INTEROP / test,
            "--sizes",
            "all",
            "--seeds",
            1,
            "-c",
            "1,100,1000",
        )
        chosen.append([(row["c"], row["source_share"]) for row in results()])
    assert chosen[0] == chosen[1]


def test_a_study_resumes_but_never_from_other_inputs(ssvm):
    options = [*QUICK, "--methods", "tgt,prior"]
    ssvm("compare", *options)
    first, fits = results(), sorted(Path("ssvm-study/fits").glob("*/prior-*.json"))
    os.remove(fits[0])
    write(fits[1], "{")
    assert "8 fits, of which 6 were done" in ssvm("compare", *options).err and results() == first
    assert "of which 0 were done" in ssvm("compare", *options, "-e", 0.2).err
    edited = write("target", text(DEMO / "sports.conll").replace("the", "a", 1))
    assert "of which 0 were done" in ssvm("compare", *options, "--target", edited).err


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_results(ssvm):
    options = [str(word) for word in (*QUICK, "--seeds", 4)]
    ssvm("compare", *options, "--output", "local")
    processes = []

    def start(*command):
        processes.append(
            subprocess.Popen(
                command, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
        )
        return processes[-1]

    def done():
        return len(list(Path("remote").glob("fits/*/*.json")))

    loopback = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "cluster.json",
    ]
    try:
        start(sys.executable, "-m", "dask", "scheduler", "--port", "0", *loopback)
        wait_for(
            lambda: os.path.exists("cluster.json") and text("cluster.json").rstrip().endswith("}")
        )
        address = json.loads(text("cluster.json"))["address"]
        worker = [
            sys.executable,
            "-m",
            "dask",
            "worker",
            "--no-nanny",
            "--nthreads",
            "1",
            *loopback,
        ]
        doomed = start(*worker)  # alone at first, so that it holds the only copy of the study
        client = start("ssvm-compare", *options, "--scheduler", address, "--output", "remote")
        wait_for(lambda: done() > 2)
        doomed.kill()
        assert done() < 49
        start(*worker)
        start(*worker)
        assert client.wait(120) == 0
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert results("remote") == results("local")


def test_the_prior_keeps_a_label_that_the_sample_lacks(ssvm):
    words = [["bill"], ["box"], ["bill", "box"]]
    for name, marked in (("source", {"bill", "box"}), ("target", {"bill"})):
        records = ({"text": f"on {' and '.join(x)}", "label": [*marked & {*x}]} for x in words * 6)
        write(name, json_lines(records))
    files = "--source", "source", "--target", "target", "--test", "source"
    result = ssvm("compare", *files, "--methods", "prior", "--sizes", "all", "-c", 1e5)
    assert results()[0]["score"] == 100 and "unlearnt" not in result.err
