import json
import select
import subprocess

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities
from support import DEMO, ENVIRONMENT, ROOT, model_lines, sentences, text, write

import prior_ssvm
from prior_ssvm.inference import paths
from prior_ssvm.tagging import file_tagger
from prior_ssvm.training.calibration import Evidence, calibrate

TEST = DEMO / "sports-test.conll"
WORDS, TAGS = sentences(TEST)
LINES = [" ".join(words).replace(" .", ".").replace(" ,", ",") for words in WORDS]
FROZEN = ROOT / "tests/fixtures/raw_text"


@pytest.fixture(scope="module")
def adapted(news_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("raw") / "adapted.model"
    prior_ssvm.adapt(news_model, DEMO / "sports.conll").save(path)
    return path


def objects(output):
    return [json.loads(line) for line in output.splitlines()]


def tag(ssvm, model, lines, *options):
    write("raw", "".join(f"{line}\n" for line in lines))
    return objects(ssvm("classify", "--format", "text", *options, "raw", model, "-").out)


def named(found):
    return [[(entity["text"], entity["label"]) for entity in line["entities"]] for line in found]


def test_raw_text_gets_the_entities_of_its_columns(ssvm, adapted):
    model = prior_ssvm.load(adapted)
    expected = [
        [(" ".join(words[first : last + 1]), kind) for kind, first, last in get_entities(tags)]
        for words, tags in zip(WORDS, model.predict(WORDS), strict=True)
    ]
    found = tag(ssvm, adapted, LINES)
    assert named(found) == expected and found == model.tag(LINES)
    assert model.tag(LINES[0]) == found[0]
    unquoted = [k for k, line in enumerate(LINES) if '"' not in line]  # which could join either
    paragraph = " ".join(LINES[k] for k in unquoted)
    assert named(tag(ssvm, adapted, [paragraph])) == [[x for k in unquoted for x in expected[k]]]
    as_json = ssvm("classify", "--output-format", "jsonl", TEST, adapted, "-")
    assert named(objects(as_json.out)) == expected and "Entity F1" in as_json.err
    assert objects(as_json.out) == model.tag(prior_ssvm.read(TEST))
    ssvm(
        "classify",
        "--format",
        "text",
        "--output-format",
        "columns",
        write("raw", "\n".join(LINES)),
        adapted,
        "out",
    )
    assert sentences("out") == (WORDS, model.predict(WORDS))


@pytest.fixture(scope="module")
def every_token_model(tmp_path_factory):
    """With no tag scheme, so that every token is an entity."""
    path = tmp_path_factory.mktemp("raw") / "tokens.model"
    prior_ssvm.train([["a", "B"]] * 3, [['x"', "y\\"]] * 3).save(path)
    return path


PIECES = [
    *' \t.,"\\\x1b\x7f\x85\u2028東京。',
    "e\u0301",
    "👨‍👩‍👧",
    "🇰🇷",
    "Fenby",
    "Mirra Garson",
    "x\ry",
]
LINE = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(LINE, min_size=1, max_size=20), st.sampled_from(["\n", "\r\n"]))
def test_offsets_count_code_points_of_the_line(ssvm, adapted, every_token_model, lines, end):
    write("raw", "".join(line + end for line in lines))
    for model in (adapted, every_token_model):
        output = ssvm("classify", "--format", "text", "raw", model, "-").out
        assert not set(output) & set("\x1b\x7f\x85\r\u2028")
        assert [line["text"] for line in objects(output)] == lines
        for line in objects(output):
            assert all(line["text"][x["start"] : x["end"]] == x["text"] for x in line["entities"])
    assert all(line["entities"] for line in objects(output) if "Fenby" in line["text"])


@pytest.mark.parametrize("form", ["text", "jsonl"])
def test_a_coprocess_gets_each_answer_before_it_sends_the_next_line(adapted, form):
    command = ["ssvm-classify", "--format", form, "--output-format", "jsonl", "-", adapted, "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, env=ENVIRONMENT, **pipes) as process:
        try:
            for line in ("", "A", LINES[0], "", LINES[1]):
                sent = line if form == "text" else json.dumps({"text": line})
                process.stdin.write(f"{sent}\n".encode())
                assert select.select([process.stdout], [], [], 60)[0]
                assert json.loads(process.stdout.readline())["text"] == line
        finally:
            process.stdin.close()
    assert process.returncode == 0


def test_output_does_not_depend_on_chunks_or_threads(ssvm, adapted, monkeypatch):
    expected = [tag(ssvm, adapted, LINES, *more) for more in ([], ["--least-sure", 7])]
    ssvm("classify", "--nbest", 5, TEST, adapted, "whole")
    monkeypatch.setattr(file_tagger, "_TEXT_BYTES", 200)
    monkeypatch.setattr(file_tagger, "_CELLS", 1000)
    assert tag(ssvm, adapted, LINES, "--threads", 3) == expected[0]
    assert tag(ssvm, adapted, LINES, "--threads", 3, "--least-sure", 7) == expected[1]
    ssvm("classify", "--nbest", 5, TEST, adapted, "parts")
    assert text("parts") == text("whole")


def test_json_lines_keep_their_fields_and_train_again(ssvm, adapted, news_model):
    records = [{"id": n, "text": line, "meta": {"a": [n]}} for n, line in enumerate(LINES)]
    write("in.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    ssvm("classify", "--output-format", "jsonl", "in.jsonl", adapted, "out.jsonl")
    found = objects(text("out.jsonl"))
    assert found == prior_ssvm.load(adapted).tag(records)
    assert [{k: v for k, v in line.items() if k != "entities"} for line in found] == records
    assert ssvm("classify", "out.jsonl", adapted).value("Entity F1 on test set:") == 100
    ssvm("adapt", "-c", 1000, "--prior", news_model, "out.jsonl", "again")
    assert named(tag(ssvm, "again", LINES)) == named(found)


def test_tags_without_a_scheme_train_again(ssvm, every_token_model):
    ssvm("classify", "--format", "text", write("raw", "a B\nB a a\n"), every_token_model, "out")
    assert prior_ssvm.read("out").y == [['x"', "y\\"], ["y\\", 'x"', 'x"']]


def test_min_confidence_drops_just_the_less_sure(ssvm, adapted):
    everything = tag(ssvm, adapted, LINES)
    sure = sorted(x["confidence"] for line in everything for x in line["entities"])
    least = sure[len(sure) // 2]
    kept = [[x for x in line["entities"] if x["confidence"] >= least] for line in everything]
    assert sure[0] < least
    found = tag(ssvm, adapted, LINES, "--min-confidence", least)
    assert [line["entities"] for line in found] == kept
    assert prior_ssvm.load(adapted).tag(LINES, min_confidence=least) == found
    ssvm("classify", "--min-confidence", least, TEST, adapted, "out")
    assert [len(get_entities(tags)) for tags in sentences("out")[1]] == list(map(len, kept))


def test_a_model_without_a_calibration_says_how_to_get_one(ssvm):
    news_model = "plain"
    ssvm("learn", "-c", 100, DEMO / "news.conll", news_model)
    result = ssvm("classify", "--format", "text", write("raw", LINES[0]), news_model, "-")
    assert not result.err and "confidence" not in result.out
    refusal = ssvm("classify", "--min-confidence", 0.5, TEST, news_model, status=1)
    assert "--calibrate" in refusal.err
    ssvm("learn", "--calibrate", DEMO / "news.conll", "model")
    assert all(0 < x["confidence"] <= 1 for x in tag(ssvm, "model", LINES)[0]["entities"])


@pytest.mark.parametrize("truth", [(-1.0, 2.0, 0.5), (0.5, 0.5, 1.0)])
def test_calibration_recovers_the_odds_that_made_its_evidence(truth):
    rng = np.random.default_rng(0)
    own = rng.random(40_000) * 2
    x = np.column_stack([np.ones(len(own)), own, own * rng.random(len(own))])
    types = rng.integers(2, size=len(own))
    right = rng.random(len(own)) < 1 / (1 + np.exp(-x @ truth - (types - 0.5)))
    fitted = calibrate([Evidence(x, right, types, ["low", "high"], False)])
    found = [*(fitted.intercept + fitted.offsets[name] for name in ("low", "high")), *fitted[1:3]]
    assert found == pytest.approx([truth[0] - 0.5, truth[0] + 0.5, *truth[1:]], abs=0.12)
    assert calibrate([Evidence(x[:5], right[:5], types[:5], ["low", "high"], False)]) is None


@pytest.mark.parametrize("n_classes", [2, 5])
def test_confidences_match_how_often_new_classes_are_right(n_classes):
    rng = np.random.default_rng(n_classes)
    y = rng.integers(n_classes, size=4600)
    x = rng.normal(size=(len(y), 40)) + 1.5 * np.eye(n_classes, 40)[y]
    model = prior_ssvm.train(x[:600], y[:600], calibrate=True)
    found = model.tag(prior_ssvm.read(x[600:]))
    sure = np.array([each["confidence"] for each in found])
    right = np.array([each["label"] for each in found]) == y[600:].astype(str)
    gaps = np.bincount((sure * 9.999).astype(int), sure - right)
    assert np.abs(gaps).sum() / len(sure) < 0.06 and np.ptp(sure) > 0.4


def test_least_sure_gives_the_smallest_margins_once_each(ssvm, news_model):
    model = prior_ssvm.load(news_model)
    margins = dict(zip(LINES, map(min, model.margins(WORDS)), strict=True))
    expected = sorted(margins, key=margins.get)[:5]
    found = tag(ssvm, news_model, ["", *LINES, *LINES], "--least-sure", 5)
    assert [line["text"] for line in found] == expected
    assert model.tag(LINES, least_sure=5) == found
    ssvm("classify", "--least-sure", 5, TEST, news_model, "batch")
    words = [WORDS[LINES.index(line)] for line in expected]
    assert sentences("batch") == (words, model.predict(words))


def test_constraints_are_the_models_unless_overruled(ssvm):
    model = prior_ssvm.train([["a", "b"], ["c", "c"]] * 5, [["B-X", "I-X"], ["O", "O"]] * 5)
    model.save("model")
    assert model.predict([["b"]], constrain=False) == [["I-X"]] != model.predict([["b"]])
    assert (
        len(model.nbest([["b"]], 9)[0]) == 2
        and len(model.nbest([["b"]], 9, constrain=False)[0]) == 3
    )
    write("test", "b\n")
    for more in ([], ["--margins"], ["--nbest", 1]):
        assert "I-X" in ssvm("classify", "--no-constrain", *more, "test", "model", "-").out
        assert "I-X" not in ssvm("classify", *more, "test", "model", "-").out


def test_bad_text_and_too_much_work_are_refused_by_line(ssvm, adapted, monkeypatch):
    def refusal(content, *options):
        error = ssvm("classify", *options, write("in", content), adapted, "out", status=1).err
        return error.splitlines()[-1]

    assert refusal(b"ok\nbad \xff\n", "--format", "text").startswith("in:2: the text is not valid")
    assert refusal("ok\n" + "a " * 500_001, "--format", "text").startswith("in:2: the text is long")
    assert refusal('{"text": "a"}\n{"text": "a\n').startswith("in:2: broken JSON")
    assert refusal('{"text": "a"}\n{"txt": "a"}\n').startswith('in:2: the field "text"')
    assert refusal("a\n\n" + "b\n" * 1001, "--explain").startswith("in:3: --explain takes")
    monkeypatch.setattr(paths, "MOST_RANKED_LABELS", 2999)
    assert refusal("a\n\nb\nb\nb\n", "--nbest", 1000).startswith("in:3: 3 tokens in one sequence")
    for options in (["--nbest", 1001], ["--least-sure", 100_001], ["--nbest", 2, "--explain"]):
        ssvm("classify", *options, TEST, adapted, status=2)
    prior_ssvm.train([[("a", "x"), ("b", "y")]], [["A", "B"]]).save("wide")
    assert "raw text gives only" in ssvm("classify", "--format", "text", TEST, "wide", status=1).err


@pytest.mark.parametrize("name", ["tagger", "documents"])
def test_saved_conventions_calibrations_and_frequencies_give_their_old_output(ssvm, name):
    model = FROZEN / f"{name}.model"
    ssvm("classify", "--format", "text", FROZEN / "lines.txt", model, "out")
    assert text("out") == text(FROZEN / f"{name}.jsonl")
    prior_ssvm.load(model).save("again")
    assert model_lines(text("again")) == model_lines(text(model))


def test_what_is_passed_on_stays_json_and_cannot_steer_a_terminal(ssvm):
    prior_ssvm.train(["The soup was cold", "We loved it"], ["bad\x9b", "good"], C=100).save("model")
    first = '{"text": "NaN \u202e soup", "a": [1e999, -1e999, NaN], "label": "bad\x9b"}\n'
    write("in", first + '{"text": " ", "label": "good"}\n')
    ssvm("classify", "--output-format", "jsonl", "--json", "report", "in", "model", "out")
    raw = ssvm("classify", "--format", "text", write("raw", "a \u202e b"), "model", "-").out
    assert not set(text("out") + text("report") + raw) & set("\x9b\u202e")
    found = [json.loads(line, parse_constant=pytest.fail) for line in text("out").splitlines()]
    assert found == [
        {
            "text": "NaN \u202e soup",
            "a": [np.inf, -np.inf, None],
            "given_label": "bad\x9b",
            "label": "bad\x9b",
        },
        {"text": " ", "given_label": "good", "label": None},
    ]
