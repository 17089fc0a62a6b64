"""Raw text, confidences and documents on real corpora, with no options but those of the format."""

import gzip
import json
import re
import sys
from pathlib import Path

from corpora import CROSSNER, Corpora, Sentence, command_line
from measure import in_turn, run, script

# (source, target, target sentences or None for all)
PAIRS = [
    *(("ner-en/conll2003", target, None) for target in CROSSNER),
    ("ner-en/conll2003-nomisc", "ner-en/btc", 500),
    ("pos/general", "pos/craft", 100),
]
# The class of a sentence is the corpus that it came from.
CORPORA = [
    *CROSSNER,
    *("ner-en/btc", "ner-en/wnut17", "ner-en/conll2003", "pos/ewt", "pos/gum", "pos/craft"),
]
# Points that typeset text may lose, where not 1. The tweets have #tag and @name now as one token
# and now as two, and no tokeniser can tell which.
TYPESET_LOSS = {"ner-en/btc": 1.5}
Span = tuple[int, int, str]


class Bench(Corpora):
    def __init__(self, data: Path, work: Path, split: str) -> None:
        super().__init__(data, work, split)
        self.missed: list[str] = []
        self._adapted: set[Path] = set()

    def model(self, source: str, target: str, size: int | None) -> Path:
        path = self.work / f"{target}.adapted".replace("/", "-")
        if path not in self._adapted:
            prior = self.source_model(source)
            run(["ssvm-adapt", "--prior", prior, self.sample(target, size), path])
            self._adapted.add(path)
        return path

    def tag(self, model: Path, texts: list[str]) -> list[dict]:
        out = self.work / "tagged.jsonl"
        run(["ssvm-classify", "--format", "text", self.write("raw.txt", texts), model, out])
        return [json.loads(line) for line in out.read_bytes().splitlines()]

    def expect(self, holds: bool, claim: str) -> None:
        if not holds:
            self.missed.append(claim)


def columns(sentences: list[Sentence], labels: bool = True) -> list[str]:
    return [
        "".join(f"{word}\t{tag}\n" if labels else f"{word}\n" for word, tag in sentence)
        for sentence in sentences
    ]


def joined(sentence: Sentence, typeset: bool, hyphens: bool) -> tuple[str, list[Span]]:
    """The text, and each token's span. Typeset text has no space where a writer would put none.

    hyphens says that the corpus cuts words at hyphens and slashes.
    """
    text, spans, glued, quoted = "", [], True, False
    for word, tag in sentence:
        inner = hyphens and word in ("-", "/")
        closes = re.fullmatch(r"(?i)[.,;:!?%)\]}”]+|['’](s|re|ve|ll|d|m)|n['’]t", word)
        if not (glued or (typeset and (closes or inner or (word == '"' and quoted)))):
            text += " "
        spans.append((len(text), len(text) + len(word), tag))
        text += word
        quoted ^= word == '"'
        glued = typeset and (inner or word in set("([{“$@#") or (word == '"' and quoted))
    return text, spans


def entities(tokens: list[Span]) -> list[Span]:
    found: list[Span] = []
    for start, end, tag in tokens:
        if tag.startswith("I-") and found:
            found[-1] = (found[-1][0], end, found[-1][2])
        elif tag != "O":
            found.append((start, end, tag[2:]))
    return found


def calibration_error(judged: list[tuple[float, bool]]) -> float:
    """Over ten bins of equal width."""
    gaps = [0.0] * 10
    for confidence, right in judged:
        gaps[min(9, int(10 * confidence))] += confidence - right
    return sum(map(abs, gaps)) / len(judged)


def tagging(bench: Bench) -> None:
    print(f"{'target':<28} columns  spaced typeset     ECE")
    for source, target, size in PAIRS:
        model, is_pos = bench.model(source, target, size), target.startswith("pos/")
        scores = [bench.score(model, target)]
        for typeset in (False, True):
            pairs = [joined(s, typeset, is_pos) for s in bench.sentences(target)]
            gold = [set(spans if is_pos else entities(spans)) for _, spans in pairs]
            judged = [
                (found["confidence"], (found["start"], found["end"], found["label"]) in spans)
                for line, spans in zip(bench.tag(model, [t for t, _ in pairs]), gold, strict=True)
                for found in line["entities"]
            ]
            n_right = sum(right for _, right in judged)
            scores.append(200 * n_right / (len(judged) + sum(map(len, gold))))
        error = calibration_error(judged)
        print(f"{target:<28}", *(f"{x:7.2f}" for x in scores), f"{error:7.3f}", flush=True)
        for score, most in zip(scores[1:], (1, TYPESET_LOSS.get(target, 1)), strict=True):
            bench.expect(score >= scores[0] - most, f"{target}: raw text within {most} of columns")
        bench.expect(error <= 0.1, f"{target}: calibration error at most 0.1")


def adapting_documents(bench: Bench) -> None:
    target, model = "texts/restaurants", bench.work / "documents.model"
    sample = bench.sample(target, 100)
    run(["ssvm-learn", sample, model])
    alone = bench.score(model, target)
    peer = run(script("raw_text.py", "--peer", sample, bench.file(target)))
    print(f"\n100 restaurant sentences alone {alone:.2f}; LinearSVC {peer.value('accuracy'):.2f}")
    for source in ("texts/phones", "texts/films"):
        prior = bench.source_model(source)
        run(["ssvm-adapt", "--prior", prior, sample, model])
        before, adapted = bench.score(prior, target), bench.score(model, target)
        print(f"{source} alone {before:.2f}, adapted {adapted:.2f}")
        bench.expect(adapted > max(before, alone, peer.value("accuracy")), f"{source}: adapting")


def by_corpus(bench: Bench, split: str, length: int) -> Path:
    """Documents of so many sentences, from up to 3,000 sentences of each corpus."""
    lines = []
    for corpus in CORPORA:
        texts = [joined(s, True, False)[0] for s in bench.sentences(corpus, split)[:3000]]
        lines += [
            f"{' '.join(texts[i : i + length])}\t{corpus}" for i in range(0, len(texts), length)
        ]
    return bench.write(f"corpora-{length}.{split}.tsv", lines)


def documents(bench: Bench, repeats: int) -> None:
    print(f"\n{'documents':<28}    ours LinearSVC  seconds LinearSVC")
    jobs = {
        name: [bench.file(f"texts/{name}", split) for split in ("train", bench.split)]
        for name in ("phones", "films", "restaurants")
    }
    for length in (1, 10):
        name = f"11 corpora, {length} sentence{'s' * (length > 1)}"
        jobs[name] = [by_corpus(bench, split, length) for split in ("train", bench.split)]
    model = bench.work / "documents.model"
    for name, (train, test) in jobs.items():
        commands = {
            "learn": ["ssvm-learn", train, model],
            "classify": ["ssvm-classify", test, model],
            "peer": script("raw_text.py", "--peer", train, test),
        }
        learn, classify, peer = in_turn(commands, repeats).values()
        ours, theirs = classify.value("Accuracy on test set:"), peer.value("accuracy")
        seconds = learn.seconds + classify.seconds
        print(
            f"{name:<28} {ours:7.2f} {theirs:9.2f} {seconds:8.2f} {peer.seconds:9.2f}", flush=True
        )
        bench.expect(ours >= theirs - 0.5, f"{name}: within half a point of LinearSVC")
        bench.expect(seconds < peer.seconds, f"{name}: faster than LinearSVC")


def speed(bench: Bench, repeats: int) -> None:
    print(f"\n{'tagging':<44} seconds     MiB")
    for source, target, size in (PAIRS[0], PAIRS[-1]):
        model, sentences = bench.model(source, target, size), bench.sentences(source, "train")
        texts, out = [joined(s, True, False)[0] for s in sentences], bench.work / "out"
        as_columns = ["ssvm-classify", bench.write("words", columns(sentences, False) * 10)]
        as_text = ["ssvm-classify", "--format", "text"]
        commands = {
            "columns, 10 copies": [*as_columns, model, out],
            "text, 10 copies": [*as_text, bench.write("10.txt", texts * 10), model, out],
            "text, 2 copies": [*as_text, bench.write("2.txt", texts * 2), model, out],
        }
        measures = in_turn(commands, repeats)
        for name, measure in measures.items():
            print(f"{f'{source}, {name}':<44} {measure.seconds:7.2f} {measure.mib:7.0f}")
        plain, long, short = measures.values()
        bench.expect(long.seconds <= 2 * plain.seconds, f"{source}: half the speed of columns")
        bench.expect(long.mib <= 1.2 * short.mib, f"{source}: flat memory")
    ranked = bench.write("ranked", columns(bench.sentences("ner-en/conll2003", "train")[:3000]))
    result = run(["ssvm-classify", "--nbest", 1000, ranked, bench.model(*PAIRS[0]), "/dev/null"])
    print(f"{'--nbest 1000, 3,000 sentences':<44} {result.seconds:7.2f} {result.mib:7.0f}")
    bench.expect(result.mib < 400, "--nbest 1000 under 400 MiB")


def linear_svc(train: Path, test: Path) -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    def read(path: Path) -> list[tuple[str, ...]]:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            return list(
                zip(*(line.decode().rstrip("\n").rsplit("\t", 1) for line in file), strict=True)
            )

    model = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(*read(train))
    print("accuracy", 100 * model.score(*read(test)))


def main() -> None:
    if sys.argv[1:2] == ["--peer"]:
        return linear_svc(*map(Path, sys.argv[2:]))
    parts = ["tagging", "adapting", "documents", "speed"]
    parser = command_line(__doc__, "raw_text")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    bench = Bench(arguments.data, arguments.work, arguments.split)
    if "tagging" in arguments.only:
        tagging(bench)
    if "adapting" in arguments.only:
        adapting_documents(bench)
    if "documents" in arguments.only:
        documents(bench, arguments.repeats)
    if "speed" in arguments.only:
        speed(bench, arguments.repeats)
    if bench.missed:
        sys.exit("\n".join(f"MISSED {claim}" for claim in bench.missed))


if __name__ == "__main__":
    main()
