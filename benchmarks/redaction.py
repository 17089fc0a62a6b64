"""De-identifies clinical notes, beside CRFsuite: F1, leaks, e-mail addresses in prose, and speed.

The notes are tagged with their labels removed, and scored here by their offsets.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from corpora import Corpora, command_line
from featurize import token_features
from measure import in_turn, run
from spans import entities, joined

NOTES = "clinical/meddocan"
NEWS = "ner-en/conll2003"
RULES = Path(__file__).resolve().parents[1] / "data_formats/samples/sample.rules"
RECALL = 0.98
PROSE = ("Puede escribir a {} para pedir cita.", "La hija ({}) vendrá.", "Lo mandó desde {}.")
WELL_FORMED = r"[\w.%+-]+@[\w-]+(\.[\w-]+)+"
COPIES = 10  # of the training texts, to time

Span = tuple[int, int, str]


class Note(NamedTuple):
    text: str
    spans: set[Span]


class Scores(NamedTuple):
    f1: float
    precision: float
    leaks: float  # in percent of the entities
    leaking_notes: int

    @classmethod
    def of(cls, notes: list[Note], answers: list[set[Span]]) -> "Scores":
        n_correct = n_found = n_gold = 0
        leaks = []
        for (text, gold), found in zip(notes, answers, strict=True):
            n_correct += len(gold & found)
            n_found += len(found)
            n_gold += len(gold)
            shown = {i for i, character in enumerate(text) if character.isalnum()}
            shown.difference_update(*(range(start, end) for start, end, _ in found))
            leaks.append(sum(not shown.isdisjoint(range(start, end)) for start, end, _ in gold))

        f1 = 200 * n_correct / (n_found + n_gold)
        return cls(f1, 100 * n_correct / n_found, 100 * sum(leaks) / n_gold, sum(map(bool, leaks)))

    def print(self, name: str) -> None:
        shares = (f"{share:9.2f}" for share in self[:3])
        print(f"{name:<36}", *shares, f"{self.leaking_notes:9}", flush=True)


class Bench(Corpora):
    def notes(self, split: str | None = None) -> list[Note]:
        records = map(json.loads, self.examples(NOTES, split))
        return [Note(x["text"], set(map(tuple, x["entities"]))) for x in records]

    def articles(self, split: str | None = None) -> list[Note]:
        """Return English news as raw text, with a line for each of 15 sentences."""
        sentences = self.sentences(NEWS, split)
        articles = []
        for first in range(0, len(sentences), 15):
            text = ""
            spans = set()
            for sentence in sentences[first : first + 15]:
                line, tokens = joined(sentence, True, False)
                spans |= {(len(text) + a, len(text) + b, kind) for a, b, kind in entities(tokens)}
                text += f"{line}\n"
            articles.append(Note(text, spans))
        return articles

    def unlabelled(self, name: str, texts: list[str]) -> Path:
        return self.write(name, (json.dumps({"text": text}) for text in texts))

    def tag(self, model: Path, texts: list[str], *options: object) -> tuple[list[set[Span]], str]:
        """Return each text's spans, and what the command printed."""
        out = self.work / "tagged.jsonl"
        given = self.unlabelled("texts.jsonl", texts)
        result = run(["ssvm-classify", "--output-format", "jsonl", *options, given, model, out])
        answers = [json.loads(line)["entities"] for line in out.read_bytes().splitlines()]
        return [{(x["start"], x["end"], x["label"]) for x in own} for own in answers], result.output

    def leaning(self, name: str, model: Path, notes: list[Note]) -> tuple[Scores, Scores]:
        """Print and return the scores with no options, and with a recall."""
        texts = [note.text for note in notes]
        plain = Scores.of(notes, self.tag(model, texts)[0])
        plain.print(name)

        answers, output = self.tag(model, texts, "--recall", RECALL)
        leant = Scores.of(notes, answers)
        leant.print(f"  --recall {RECALL}")
        print(f"    {output.splitlines()[0]}")
        return plain, leant


def lines_of(note: Note) -> Iterator[list[Span]]:
    """Yield each line's tokens with their tags. A token is a word, a number or a sign."""
    tags = {at: f"I-{kind}" for start, end, kind in note.spans for at in range(start, end)}
    tags |= {start: f"B-{kind}" for start, _, kind in note.spans}
    token = re.compile(r"[^\W\d_]+|\d+|\S")
    for line in re.finditer(r".*\S", note.text):
        places = (found.span() for found in token.finditer(note.text, *line.span()))
        yield [(start, end, tags.get(start, "O")) for start, end in places]


def crfsuite_answers(train: list[Note], test: list[Note], model: Path) -> list[set[Span]]:
    """Train a CRF by L-BFGS, with a tokeniser for these notes and features like ours."""
    import pycrfsuite

    def features(text: str, tokens: list[Span]) -> list[list[str]]:
        return list(token_features([[text[start:end], ""] for start, end, _ in tokens]))

    settings = {"c1": 0.05, "c2": 0.01, "max_iterations": 100}
    trainer = pycrfsuite.Trainer("lbfgs", settings, verbose=False)
    for note in train:
        for tokens in lines_of(note):
            trainer.append(features(note.text, tokens), [tag for _, _, tag in tokens])
    trainer.train(str(model))

    tagger = pycrfsuite.Tagger()
    tagger.open(str(model))
    answers = []
    for note in test:
        found = set()
        for tokens in lines_of(Note(note.text, set())):
            pairs = zip(tokens, tagger.tag(features(note.text, tokens)), strict=True)
            found.update(entities([(start, end, tag) for (start, end, _), tag in pairs]))
        answers.append(found)
    return answers


def accuracy(bench: Bench) -> Iterator[str]:
    print(f"{'':<36}", *(f"{x:>9}" for x in ("F1", "precision", "% leaking", "in texts")))
    notes = bench.notes()
    plain, leant = bench.leaning("notes", bench.source_model(NOTES), notes)
    peer = Scores.of(notes, crfsuite_answers(bench.notes("train"), notes, bench.work / "crf"))
    peer.print("  CRFsuite")

    records = ({"text": text, "entities": sorted(spans)} for text, spans in bench.articles("train"))
    model = bench.work / "articles.model"
    run(["ssvm-learn", bench.write("articles.jsonl", map(json.dumps, records)), model])
    bench.leaning("English news", model, bench.articles())

    if plain.f1 < 95.5:
        yield "an F1 of 95.5 with no options"
    if leant.leaks > 2.5 or leant.precision < 90:
        yield "at most 2.5% of entities leaking, at a precision of 90"


def addresses(bench: Bench) -> Iterator[str]:
    marked = [
        text[start:end]
        for text, spans in bench.notes()
        for start, end, kind in sorted(spans)
        if kind == "CORREO_ELECTRONICO"
    ]
    well_formed = [address for address in marked if re.fullmatch(WELL_FORMED, address)]
    texts = [PROSE[i % len(PROSE)].format(address) for i, address in enumerate(well_formed)]

    def count_found(*options: object) -> int:
        answers, _ = bench.tag(bench.source_model(NOTES), texts, *options)
        rows = zip(well_formed, texts, answers, strict=True)
        return sum(address in (text[a:b] for a, b, _ in found) for address, text, found in rows)

    n_found = count_found("--rules", RULES)
    print(f"\nOf {len(marked)} e-mail addresses, {len(texts)} are well formed. In prose, ", end="")
    print(f"the model finds {count_found()}, and with the sample rules {n_found}.")
    if n_found < len(texts):
        yield "every well-formed address"


def speed(bench: Bench) -> Iterator[str]:
    notes = [note.text for note in bench.notes("train")]
    news = [joined(sentence, True, False)[0] for sentence in bench.sentences(NEWS, "train")]
    jobs = {
        NOTES: [bench.unlabelled("notes.jsonl", notes * COPIES)],
        NEWS: ["--format", "text", bench.write("news.txt", news * COPIES)],
    }

    print(f"\n{'CPU seconds':<36}     plain  redacted     speed")
    for corpus, given in jobs.items():
        command = ["ssvm-classify", "--threads", 1, *given, bench.source_model(corpus), "/dev/null"]
        commands = {
            "plain": [*command, "--output-format", "jsonl"],
            "redacted": [*command, "--output-format", "redacted", "--rules", RULES],
        }
        plain, redacted = (each.cpu_seconds for each in in_turn(commands, 3).values())
        print(f"{corpus:<36} {plain:9.2f} {redacted:9.2f} {plain / redacted:9.2f}")
        if redacted > 2 * plain:
            yield f"{corpus}: half the speed of plain tagging"


JOBS = {"accuracy": accuracy, "addresses": addresses, "speed": speed}

if __name__ == "__main__":
    arguments = command_line(__doc__, "redaction", list(JOBS)).parse_args()
    bench = Bench(arguments.data, arguments.work, arguments.split)
    missed = [f"MISSED {claim}" for job in arguments.jobs for claim in JOBS[job](bench)]
    sys.exit("\n".join(missed) or None)
