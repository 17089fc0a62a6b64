"""Distilling from real networks. It downloads MiniLM: make test-encoder."""

import template_oracle as oracle
from distributed import LocalCluster
from support import DEMO, text
from tiny import SPORTS, TEST

import prior_ssvm
from prior_ssvm.features.checkpoint import find_checkpoint
from prior_ssvm.features.encoder import open_network

MINI = "sentence-transformers/all-MiniLM-L6-v2"


def test_the_vocabulary_lists_whole_words_by_their_pieces():
    network = open_network(find_checkpoint(MINI))
    (words, table), own = network.vocabulary(), [x for x in text(SPORTS).split() if x.islower()]
    cut = zip(own, network.pieces([f" {word}" for word in own]), strict=True)
    whole = {word: words[pieces[0]] for word, pieces in cut if len(pieces) == 1}
    assert whole and list(whole) == list(whole.values())
    assert table.shape == (len(words), network.width)
    assert not any(words[k] for k in network.opening + network.closing)


def test_a_cluster_runs_minilm_and_the_student_learns_words_from_it(ssvm):
    prior_ssvm.train(SPORTS, encoder=MINI, calibrate=True).save("teacher")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as cluster:
        for job in (("classify", TEST, "teacher"), ("distill", "teacher", DEMO / "news.conll")):
            ssvm(*job, "--threads", 1, "local")
            ssvm(*job, "--scheduler", cluster.scheduler_address, "remote")
            assert text("remote") == text("local")
    assert "Paris" not in text(DEMO / "news.conll")
    assert f"\nUW:{oracle.digest('UW:Paris')}\t" in text("local")
