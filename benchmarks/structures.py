"""Joint and nested models beside separate and flat ones, with no option but the structure.

Times are the CPU seconds of whole processes on one thread. Tagging is timed on the training texts.
It exits with status 1 if a plain model misses its bound.
"""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from corpora import MINILM, Corpora, command_line
from measure import run

SNIPS = "intents/snips"
LITBANK = "nested/litbank"
FLAT = ("ner-en/conll2003", "ner-en/btc", "ner-en/wnut17", "ner-en/bc5cdr", "ner-ko/sports")
TAGGER = ("--structure", "chain")
CLASSIFIER = ("--format", "documents")
N_INTENTS = 7  # each run of so many lines of SNIPS has every intent once
Record = dict[str, Any]


class Trained(NamedTuple):
    path: Path
    seconds: float


class Scores(NamedTuple):
    intents: float
    slots: float  # F1
    whole: float  # sentences with nothing wrong

    def __str__(self) -> str:
        return "".join(f"{score:9.2f}" for score in self)


class Row(NamedTuple):
    scores: Scores
    seconds: list[float]  # of training, and of tagging if that was timed


def scores_of(gold: list[Record], answers: list[Record]) -> Scores:
    """Score answers without the product's own code."""
    n_intents = n_whole = n_correct = n_spans = 0
    for record, answer in zip(gold, answers, strict=True):
        wanted = set(map(tuple, record["entities"]))
        found = {(x["start"], x["end"], x["label"]) for x in answer["entities"]}
        has_intent = answer.get("label") == record.get("intent")
        n_intents += has_intent
        n_whole += has_intent and found == wanted
        n_correct += len(found & wanted)
        n_spans += len(found) + len(wanted)
    return Scores(100 * n_intents / len(gold), 200 * n_correct / n_spans, 100 * n_whole / len(gold))


class Bench(Corpora):
    def records(self, corpus: str, split: str | None = None) -> list[Record]:
        return list(map(json.loads, self.examples(corpus, split)))

    def learn(self, name: str, train: Path, *options: object, command: str = "learn") -> Trained:
        path = self.work / f"{name}.model"
        seconds = run([f"ssvm-{command}", "--threads", 1, *options, train, path]).cpu_seconds
        return Trained(path, seconds)

    def tag(self, records: list[Record], *models: Trained) -> tuple[list[Record], float]:
        """Return the models' answers for the bare texts, merged, and the time that they took."""
        texts = self.write("texts", (record["text"] for record in records))
        output = self.work / "answers"
        answers: list[Record] = [{} for _ in records]
        seconds = 0.0
        for model in models:
            command = ["ssvm-classify", "--threads", 1, "--format", "text", texts, model.path]
            seconds += run([*command, output]).cpu_seconds
            for answer, line in zip(answers, output.read_bytes().splitlines(), strict=True):
                answer.update(json.loads(line))
        return answers, seconds

    def row(self, name: str, corpus: str, *models: Trained, is_timed: bool = True) -> Row:
        gold = self.records(corpus)
        scores = scores_of(gold, self.tag(gold, *models)[0])
        seconds = [sum(model.seconds for model in models)]
        if is_timed:
            seconds.append(self.tag(self.records(corpus, "train"), *models)[1])

        line = f"{name:<32}{scores}" if corpus == SNIPS else f"{name:<32}{scores.slots:9.2f}"
        print(line + "".join(f"{x:9.2f}" for x in seconds), flush=True)
        return Row(scores, seconds)

    def _require_gain(self, name: str, ours: Row, rival: Row, least_f1: float) -> None:
        """Require an F1, with intents no worse than the rival's, in at most 3 times its time."""
        self.require(ours.scores.slots >= least_f1, f"{name}: an F1 of {least_f1}")
        self.require(ours.scores.intents >= rival.scores.intents, f"{name}: intents no worse")
        pairs = zip(ours.seconds, rival.seconds, strict=True)
        self.require(all(own <= 3 * other for own, other in pairs), f"{name}: 3 times the time")

    def snips(self, *options: object) -> None:
        print(f"\n{'SNIPS':<32}  intents  slot F1    whole    train      tag")
        for size, least_f1, least_whole in ((10 * N_INTENTS, 50.5, 20), (None, 94, 86)):
            train = self.sample(SNIPS, size)
            name = f"{size or 'all'} lines"
            tagger = self.learn("tagger", train, *TAGGER, *options)
            classifier = self.learn("classifier", train, *CLASSIFIER, *options)
            apart = self.row(f"{name}, separate", SNIPS, tagger, classifier, is_timed=not options)
            model = self.learn("joint", train, *options)
            joint = self.row(f"{name}, joint", SNIPS, model, is_timed=not options)

            if not options:
                self._require_gain(name, joint, apart, least_f1)
                self.require(joint.scores.whole >= least_whole, f"{name}: {least_whole}% whole")

    def seventh(self) -> None:
        """Add each intent in turn, with ten examples, to a model of the other six."""
        print(f"\n{'a seventh intent, mean of 7':<32}  intents  slot F1    whole")
        train = self.records(SNIPS, "train")
        test = self.records(SNIPS)
        for size in (10, 100):
            rows: dict[str, list[Scores]] = {}
            for intent in sorted({record["intent"] for record in train}):
                for name, scores in self._added(intent, train, size, test).items():
                    rows.setdefault(name, []).append(scores)
            for name, all_scores in rows.items():
                mean = Scores(*(sum(x) / len(x) for x in zip(*all_scores, strict=True)))
                print(f"{f'six of {size}: {name}':<32}{mean}", flush=True)
            pairs = list(zip(rows["old, before"], rows["old, after"], strict=True))
            intents, slots = (min(after[k] - before[k] for before, after in pairs) for k in (0, 1))
            print(f"{'  the worst change':<32}{intents:9.2f}{slots:9.2f}")
            self.require(min(intents, slots) >= -3, f"six of {size}: the old within 3 points")

    def _added(
        self, intent: str, train: list[Record], size: int, test: list[Record]
    ) -> dict[str, Scores]:
        old = [x for x in train[: size * N_INTENTS] if x["intent"] != intent]
        new = [x for x in train[: 10 * N_INTENTS] if x["intent"] == intent]
        prior = self.learn("six", self.write("six.jsonl", map(json.dumps, old)))
        target = self.write("seventh.jsonl", map(json.dumps, new))
        adapted = self.learn("seven", target, "--prior", prior.path, command="adapt")

        old_test = [x for x in test if x["intent"] != intent]
        new_test = [x for x in test if x["intent"] == intent]
        return {
            "old, before": scores_of(old_test, self.tag(old_test, prior)[0]),
            "old, after": scores_of(old_test, self.tag(old_test, adapted)[0]),
            "new, after": scores_of(new_test, self.tag(new_test, adapted)[0]),
        }

    def litbank(self, *options: object) -> None:
        print(f"\n{'LitBank, over all spans':<32}       F1    train      tag")
        train = self.file(LITBANK, "train")
        rows = {}
        for name, structure in (("flat", TAGGER), ("nested", ())):
            model = self.learn(name, train, *structure, *options)
            rows[name] = self.row(name, LITBANK, model, is_timed=not options)

        if not options:
            self._require_gain("LitBank", rows["nested"], rows["flat"], 61)

    def flat(self) -> None:
        """See whether scoring whole spans helps entities that never nest."""
        print(f"\n{'flat entities, F1':<32}    chain   nested")
        for corpus in FLAT:
            train = self.file(corpus, "train")
            models = (self.learn(x, train, "--structure", x) for x in ("chain", "nested"))
            scores = "".join(f"{self.score(model.path, corpus):9.2f}" for model in models)
            print(f"{corpus:<32}{scores}", flush=True)

    def encoder(self) -> None:
        print(f"\nWith {MINILM}")
        self.snips("--encoder", MINILM)
        self.litbank("--encoder", MINILM)


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    jobs = ("snips", "seventh", "litbank", "flat", "encoder")
    arguments = command_line(__doc__, "structures", jobs).parse_args()
    bench = Bench(arguments.data, arguments.work, arguments.split)
    bench.run_jobs(arguments.jobs)
