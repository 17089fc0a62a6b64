"""Raw text, confidences and documents on real corpora, with no options but those of the format."""

import gzip
import json
import sys
from pathlib import Path

from corpora import CROSSNER, Corpora, Sentence, command_line
from measure import in_turn, run, script
from spans import calibration_error, entities, joined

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


class Bench(Corpora):
    def __init__(self, data: Path, work: Path, split: str, repeats: int) -> None:
        super().__init__(data, work, split)
        self.repeats = repeats
        self._adapted: set[Path] = set()

    def _model(self, source: str, target: str, size: int | None) -> Path:
        path = self.work / f"{target}.adapted".replace("/", "-")
        if path not in self._adapted:
            prior = self.source_model(source)
            run(["ssvm-adapt", "--prior", prior, self.sample(target, size), path])
            self._adapted.add(path)
        return path

    def _score_text(self, model: Path, corpus: str, typeset: bool) -> tuple[float, float]:
        """Return the F1 of spans, and the calibration error, on a corpus as raw text."""
        is_pos = corpus.startswith("pos/")
        texts = []
        gold = []
        for sentence in self.sentences(corpus):
            text, tokens = joined(sentence, typeset, hyphens=is_pos)
            texts.append(text)
            gold.append(set(tokens if is_pos else entities(tokens)))

        out = self.work / "tagged.jsonl"
        run(["ssvm-classify", "--format", "text", self.write("raw.txt", texts), model, out])
        judged = [
            (found["confidence"], (found["start"], found["end"], found["label"]) in spans)
            for line, spans in zip(out.read_bytes().splitlines(), gold, strict=True)
            for found in json.loads(line)["entities"]
        ]
        n_right = sum(is_right for _, is_right in judged)
        return 200 * n_right / (len(judged) + sum(map(len, gold))), calibration_error(judged)

    def tagging(self) -> None:
        print(f"{'target':<28} columns  spaced typeset     ECE")
        for source, target, size in PAIRS:
            model = self._model(source, target, size)
            as_columns = self.score(model, target)
            spaced, _ = self._score_text(model, target, typeset=False)
            typeset, error = self._score_text(model, target, typeset=True)
            scores = (f"{x:7.2f}" for x in (as_columns, spaced, typeset))
            print(f"{target:<28}", *scores, f"{error:7.3f}", flush=True)

            for score, most in ((spaced, 1), (typeset, TYPESET_LOSS.get(target, 1))):
                claim = f"{target}: raw text within {most} of columns"
                self.require(score >= as_columns - most, claim)
            self.require(error <= 0.1, f"{target}: calibration error at most 0.1")

    def adapting(self) -> None:
        target = "texts/restaurants"
        sample = self.sample(target, 100)
        model = self.work / "documents.model"
        run(["ssvm-learn", sample, model])
        alone = self.score(model, target)
        peer = run(script("raw_text.py", "--peer", sample, self.file(target))).value("accuracy")
        print(f"\n100 restaurant sentences alone {alone:.2f}; LinearSVC {peer:.2f}")

        for source in ("texts/phones", "texts/films"):
            prior = self.source_model(source)
            run(["ssvm-adapt", "--prior", prior, sample, model])
            before = self.score(prior, target)
            adapted = self.score(model, target)
            print(f"{source} alone {before:.2f}, adapted {adapted:.2f}")
            self.require(adapted > max(before, alone, peer), f"{source}: adapting")

    def _by_corpus(self, split: str, length: int) -> Path:
        """Write documents of so many sentences, from up to 3,000 sentences of each corpus."""
        lines = []
        for corpus in CORPORA:
            texts = typeset_texts(self.sentences(corpus, split)[:3000])
            for first in range(0, len(texts), length):
                lines.append(f"{' '.join(texts[first : first + length])}\t{corpus}")
        return self.write(f"corpora-{length}.{split}.tsv", lines)

    def documents(self) -> None:
        print(f"\n{'documents':<28}    ours LinearSVC  seconds LinearSVC")
        for name in ("phones", "films", "restaurants"):
            corpus = f"texts/{name}"
            self._beside_linear_svc(name, self.file(corpus, "train"), self.file(corpus))
        for length, name in ((1, "11 corpora, 1 sentence"), (10, "11 corpora, 10 sentences")):
            train = self._by_corpus("train", length)
            self._beside_linear_svc(name, train, self._by_corpus(self.split, length))

    def _beside_linear_svc(self, name: str, train: Path, test: Path) -> None:
        model = self.work / "documents.model"
        commands = {
            "learn": ["ssvm-learn", train, model],
            "classify": ["ssvm-classify", test, model],
            "peer": script("raw_text.py", "--peer", train, test),
        }
        learn, classify, peer = in_turn(commands, self.repeats).values()

        ours = classify.value("Accuracy on test set:")
        theirs = peer.value("accuracy")
        seconds = learn.seconds + classify.seconds
        times = f"{seconds:8.2f} {peer.seconds:9.2f}"
        print(f"{name:<28} {ours:7.2f} {theirs:9.2f} {times}", flush=True)
        self.require(ours >= theirs - 0.5, f"{name}: within half a point of LinearSVC")
        self.require(seconds < peer.seconds, f"{name}: faster than LinearSVC")

    def speed(self) -> None:
        print(f"\n{'tagging':<44} seconds     MiB")
        for source, target, size in (PAIRS[0], PAIRS[-1]):
            self._text_beside_columns(self._model(source, target, size), source)

        sentences = self.sentences("ner-en/conll2003", "train")[:3000]
        ranked = self.write("ranked", columns(sentences))
        model = self._model(*PAIRS[0])
        result = run(["ssvm-classify", "--nbest", 1000, ranked, model, "/dev/null"])
        print(f"{'--nbest 1000, 3,000 sentences':<44} {result.seconds:7.2f} {result.mib:7.0f}")
        self.require(result.mib < 400, "--nbest 1000 under 400 MiB")

    def _text_beside_columns(self, model: Path, corpus: str) -> None:
        sentences = self.sentences(corpus, "train")
        texts = typeset_texts(sentences)
        words = self.write("words", columns(sentences, labels=False) * 10)
        out = self.work / "out"
        as_text = ["ssvm-classify", "--format", "text"]
        commands = {
            "columns, 10 copies": ["ssvm-classify", words, model, out],
            "text, 10 copies": [*as_text, self.write("10.txt", texts * 10), model, out],
            "text, 2 copies": [*as_text, self.write("2.txt", texts * 2), model, out],
        }

        measures = in_turn(commands, self.repeats)
        for name, measure in measures.items():
            print(f"{f'{corpus}, {name}':<44} {measure.seconds:7.2f} {measure.mib:7.0f}")
        plain, long, short = measures.values()
        self.require(long.seconds <= 2 * plain.seconds, f"{corpus}: half the speed of columns")
        self.require(long.mib <= 1.2 * short.mib, f"{corpus}: flat memory")


def columns(sentences: list[Sentence], labels: bool = True) -> list[str]:
    return [
        "".join(f"{word}\t{tag}\n" if labels else f"{word}\n" for word, tag in sentence)
        for sentence in sentences
    ]


def typeset_texts(sentences: list[Sentence]) -> list[str]:
    return [joined(sentence, typeset=True, hyphens=False)[0] for sentence in sentences]


def linear_svc(train: Path, test: Path) -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    def texts_and_labels(path: Path) -> list[tuple[str, ...]]:
        opener = gzip.open if path.suffix == ".gz" else open
        with opener(path, "rb") as file:
            rows = [line.decode().rstrip("\n").rsplit("\t", 1) for line in file]
        return list(zip(*rows, strict=True))

    model = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(*texts_and_labels(train))
    print("accuracy", 100 * model.score(*texts_and_labels(test)))


def main() -> None:
    parser = command_line(__doc__, "raw_text", ("tagging", "adapting", "documents", "speed"))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    bench = Bench(arguments.data, arguments.work, arguments.split, arguments.repeats)
    bench.run_jobs(arguments.jobs)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        linear_svc(*map(Path, sys.argv[2:]))
    else:
        main()
