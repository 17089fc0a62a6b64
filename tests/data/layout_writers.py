"""Writes a random corpus in a random layout. It shares no code with the readers."""

import csv
import io
import json
from itertools import accumulate

AWKWARD = ["#", "#tag", '"', ",", ";", "1", "2", "1,000", "a/b", "O", "_", "-", "word", "<b>", "é"]
TYPES, CLASSES = ["PER", "LOC", "creative-work"], ["NOUN", "VERB", "DET", "ADP", "X"]


def random_corpus(rng):
    """Sentences of (word, word class, entity tag)."""

    def word():
        if rng.random() < 0.12:
            return rng.choice(AWKWARD)
        return "".join(rng.choices("abdeiklmnorstu", k=rng.randint(2, 7)))

    corpus = []
    for _ in range(rng.choice([6, 12, 40])):
        tags = []
        while len(tags) < rng.randint(3, 12) or (not corpus and set(tags) == {"O"}):
            kind = rng.choice(TYPES)
            tags += (
                [f"B-{kind}", *[f"I-{kind}"] * rng.randint(0, 2)] if rng.random() < 0.25 else "O"
            )
        corpus.append([(word(), rng.choice(CLASSES), tag) for tag in tags])
    return corpus


def _delimited(rows, rng):
    out = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(out, delimiter=rng.choice(",;\t"), quoting=quoting).writerows(rows)
    return out.getvalue()


def _starts(sentence):
    return list(accumulate((len(token[0]) + 1 for token in sentence), initial=0))


def in_columns(corpus, rng):
    """The text, and the places in each token of the fields that it gives the model."""
    first, with_class = rng.choice([0, 1]), rng.random() < 0.4
    fields = {
        "doc": lambda s, t: f"story{s // 3}",
        "sentence_id": lambda s, t: rng.choice([str(s + first)]),
        "id": lambda s, t: str(t + first),
        "word": lambda s, t: corpus[s][t][0],
        "start": lambda s, t: str(_starts(corpus[s])[t]),
        "span": lambda s, t: f"{_starts(corpus[s])[t]}-{_starts(corpus[s])[t + 1] - 1}",
        "pos": lambda s, t: corpus[s][t][1],
        "lemma": lambda s, t: "_",
        "ner": lambda s, t: corpus[s][t][2],
        "misc": lambda s, t: "-",
        "by": lambda s, t: "-" if corpus[s][t][2] == "O" else f"user{s % 2}",
        "score": lambda s, t: f"{rng.random():.3f}",
    }
    needed = {"word", "ner", "pos"} if with_class else {"word", "ner"}
    names = [x for x in fields if x in needed or (x != "pos" and rng.random() < 0.2)]
    if rng.random() < 0.15:
        names.insert(names.index("word"), names.pop(names.index("ner")))
        names = [name for name in names if name not in ("by", "score")]

    style = rng.choice(["tabs", "tabs", "spaces", "csv"])
    has_breaks = not {"sentence_id", "id"} & set(names) or rng.random() < 0.5
    comment = rng.choice(["", "", "", "# sent_id = {}", "## {} {}", "#\t{}\t{}\t" * 4, "; {1}"])
    marker = rng.choice(["", "", "-DOCSTART-", "###DOC:{}", '<doc id="{}">'])
    if style == "csv":
        comment = marker = ""
    if not has_breaks:
        comment = ""

    breaks = [[]] if has_breaks else []
    rows = [names] if rng.random() < 0.4 else []
    if rows and rng.random() < 0.3:
        rows = [["Exported on a rainy day"], *[[]] * rng.randint(0, 1), *rows]
    for s, sentence in enumerate(corpus):
        if marker and s % 5 == 0:
            rows += [[marker.format(s)], *breaks]
        if comment:
            rows.append([comment.format(*[s, " ".join(token[0] for token in sentence)] * 4)])
        rows += [[fields[name](s, t) for name in names] for t in range(len(sentence))]
        rows += breaks

    if style == "csv":
        return _delimited(rows, rng), [0, 1][: 1 + with_class]
    separator = "\t" if style == "tabs" else " "
    return "".join(separator.join(row) + "\n" for row in rows), [0, 1][: 1 + with_class]


def inline(corpus, rng):
    joiner, fields = rng.choice("/|"), rng.choice([[0], [0, 1]])
    lines = ([joiner.join(token[c] for c in [*fields, 2]) for token in each] for each in corpus)
    return "".join(" ".join(line) + "\n" for line in lines), fields


def paired(corpus, rng):
    join = rng.choice([" ".join, " ".join, repr])
    rows = [[join([token[c] for token in sentence]) for c in (0, 2)] for sentence in corpus]
    if rng.random() < 0.5:
        rows.insert(0, ["text", "labels"])
    if rng.random() < 0.5:
        rows = [[str(n or "id"), *row] for n, row in enumerate(rows, rows[0][0] != "text")]
    if rng.random() < 0.5:
        return _delimited(rows, rng), [0]
    return "".join("\t".join(row) + "\n" for row in rows), [0]


def json_lines(corpus, rng):
    is_prodigy, records = rng.random() < 0.5, []
    for sentence in corpus:
        words, classes, tags = map(list, zip(*sentence, strict=True))
        starts, spans = _starts(sentence), []
        for t, tag in enumerate(tags):
            if tag[0] == "B":
                spans.append({"start": starts[t], "label": tag[2:]})
            if tag != "O":
                spans[-1]["end"] = starts[t + 1] - 1
        tokens = [{"text": word, "id": t} for t, word in enumerate(words)]
        records.append(
            {"text": " ".join(words), "tokens": tokens, "spans": spans, "answer": "accept"}
            if is_prodigy
            else {"id": "7", "tokens": words, "pos_tags": classes, "ner_tags": tags}
        )
    return "".join(json.dumps(record) + "\n" for record in records), [0]


def conllu(corpus, rng):
    head = "# global.columns = ID FORM XPOS UPOS\n"
    lines = ([f"{t + 1}\t{w}\t{c}\t{tag}\n" for t, (w, c, tag) in enumerate(s)] for s in corpus)
    return head + "".join("# text = so\n" + "".join(each) + "\n" for each in lines), [0]


WRITERS = [in_columns] * 8 + [inline, paired, json_lines, conllu]
