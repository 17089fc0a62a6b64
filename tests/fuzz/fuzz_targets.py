"""What the fuzzer feeds. The bare parsers take microseconds, so they get most of the inputs."""

import io
import json
import shutil
import zipfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import openpyxl
import pandas
import pyarrow.parquet

import prior_ssvm
from prior_ssvm._native import crfsuite, svmlight, weight_text
from prior_ssvm._native.names import Names
from prior_ssvm._native.text import survey
from prior_ssvm.data.blocks import Block, located, read_blocks
from prior_ssvm.data.formats.registry import FORMATS
from prior_ssvm.data.options import ReadOptions
from prior_ssvm.data.reader import Reader
from prior_ssvm.data.sources import Lines
from prior_ssvm.data.sources.dialect import Dialect, find_dialect
from prior_ssvm.data.sources.json_files import json_records, sample_objects
from prior_ssvm.data.tables.syntax import Syntax
from prior_ssvm.data.tags.schemes import SCHEMES, Tagset, legal_paths
from prior_ssvm.data.tokeniser import Tokeniser
from prior_ssvm.evaluation.gold_file import read_against_gold
from prior_ssvm.evaluation.scored_files import read_conlleval_input
from prior_ssvm.features.templates import Template
from prior_ssvm.inference.options import TaggingOptions
from prior_ssvm.tagging.file_tagger import FileTagger

ROOT = Path(__file__).resolve().parents[2]
FIXTURES, SAMPLES = ROOT / "tests/fixtures", ROOT / "data_formats/samples"
INTEROP = FIXTURES / "interop"


class Target(NamedTuple):
    run: Callable  # of the input's bytes, its path, the seed's path or None, and a Random
    share: int  # of the inputs, in thousandths
    seeds: list[tuple[Path | None, bytes]]
    can_refuse: bool


TARGETS: dict[str, Target] = {}


def target(share, *seeds, most_bytes=None, can_refuse=True):
    """A seed is bytes, a path, or a pattern of fixtures. most_bytes keeps only its first lines."""

    def start(path):
        content = path.read_bytes()
        is_long = most_bytes and len(content) > most_bytes
        return content[: content.find(b"\n", most_bytes) + 1 or None] if is_long else content

    def register(function):
        found = []
        for seed in seeds:
            if isinstance(seed, bytes):
                found.append((None, seed))
                continue
            paths = sorted(FIXTURES.glob(seed)) if isinstance(seed, str) else [seed]
            assert paths, seed
            found += [(path, start(path)) for path in paths if path.name != "cases.tsv"]
        TARGETS[function.__name__] = Target(function, share, found, can_refuse)

    return register


def as_block(data):
    """What read_blocks promises a parser: whole lines of valid UTF-8."""
    text = data.decode(errors="ignore").replace("\0", "").replace("\r", "").encode() + b"\n"
    return Block(text, 1, *survey(text))


JSON_SEEDS = (
    b'{"id": "1", "tokens": ["Mirra", "left"], "pos_tags": [3, 4], "ner_tags": ["B-PER", "O"]}\n'
    * 3,
    b'{"text": "Mirra left", "tokens": [{"text": "Mirra"}, {"text": "left"}], "answer": "accept",'
    b' "spans": [{"start": 0, "end": 5, "label": "PER"}, {"start": 6, "end": 8, "label": "X"}]}\n',
    b'["Mirra left.", {"entities": [[0, 5, "PER"], [2, 9, "X"]]}]\n["So.", {"entities": []}]\n',
    b'{"text": "slow, cold food", "label": "bad"}\n{"text": "a fine old place", "label": "ok"}\n',
    b'{"text": "slow, cold food", "label": ["slow", "cold"]}\n{"text": "a b c", "label": []}\n',
)
TOOL_SEEDS = (
    b'{"text": "a b c", "id": 1, "q": {"choices": ["x", "y"]}, "r": [{"taxonomy": [["a", "b"]]}],'
    b' "s": [{"start": 0, "end": 1, "labels": ["X"]}], "annotator": 1, "annotation_id": 1}\n',
    b'{"text": "Mirra left", "entities": {"start": [0], "end": [5], "label": ["PER"]}}\n',
    b'{"data": {"rows": [["a b", "x"], ["c d", "y"]]}, "text": ["a b", "c d"]}\n',
    b'{"paragraphs": [{"sentences": [{"tokens": [{"orth": "Mirra", "ner": "U-PER"}]}]}]}\n',
    b'{"text": "Mirra", "ents": [[0, 5, "PER"]], "tokens": [{"start": 0, "end": 5}]}\n',
    b'{"fields": {"text": "So very cold"}, "responses": {"mood": [{"value": "bad"}]}}\n',
    b'{"text": "Mirra left", "annotation": [["PER", 0, 5]], "annotation_agent": "a"}\n',
    b'[{"data": {"text": "So very cold"},\n'
    b'"annotations": [{"result": [{"value": {"choices": ["bad"]}}]}]}]\n',
)
CSV_SEEDS = (
    b"text,slow,cold\nslow and cold food,1,1\na fine old place,0,0\nthe soup was cold,0,1\n",
    b"text,label\nslow and cold food,slow|cold\na fine old place,\nit was cold,['cold']\n",
    b'text,label\n"Slow, and very cold.",bad\n"A ""fine""\nold place",good\nNot at all bad,good\n',
    b"id;size;weight;kind\n1;1,5;2;a\n2;0,25;3;b\n3;2;4,5;a\n4;1;1;b\n5;3;0;a\n",
    b"tokens,tags\n\"['Mirra', 'left']\",\"['B-PER', 'O']\"\n\"['So', ',']\",\"['O', 'O']\"\n",
    b'n,note,found\n1,Mirra left,"[(0, 5, \'PER\')]"\n2,So did we,[]\n3,Not Tam,"[[4, 7, 1]]"\n',
    b"bad;'slow; cold, and late'\ngood;a fine old place\nbad;'it''s not; at all'\n",
)
DATA_SEEDS = (
    "inputs/*.[cd]*",
    "layouts/*",
    "reading-edges/*.c*",
    "interop/crfsuite.train",
    *sorted(SAMPLES.iterdir()),
    *JSON_SEEDS,
    *CSV_SEEDS,
)


@target(185, "inputs/*.dat", "interop/seq.train", most_bytes=150)
def svmlight_lines(data, path, seed, rng):
    with located("input", 1):
        block = svmlight.Block(as_block(data).text)
    ids = svmlight.IndexNumbering(Names(), rng.random() < 0.8).ids(block)
    assert len(ids) == len(block.values()) == block.rows()[0][-1]


@target(170, "*/*.crfsuite", "interop/crfsuite.train", most_bytes=150)
def crfsuite_lines(data, path, seed, rng):
    with located("input", 1):
        starts, ids, *_ = crfsuite.parse(as_block(data).text, Names(), rng.random() < 0.8, Names())
    assert starts[-1] == len(ids)


@target(200, "layouts/*.conll*", "inputs/*.conll*", most_bytes=100)
def column_lines(data, path, seed, rng):
    line = data[len(data) // 2 :].partition(b"\n")[2].partition(b"\n")[0]
    tabs, conllu, characters = b"\t" in line, rng.random() < 0.2, rng.random() < 0.2
    width = max(1, len(line.split(b"\t" if tabs else None)))
    syntax = Syntax(tabs, width, conllu=conllu, characters=characters, preamble=rng.randrange(2))
    cells = syntax.split(as_block(data), "input", lenient=rng.random() < 0.3)
    cells.column(width - 1)


@target(130, b"Ub\tO\t0.25\nUw:\\x5ba\\x09\tB-PER\t-1.5e-07\nUw:\\\\\tO\t12345678\n")
def weight_lines(data, path, seed, rng):
    with located("input", 1):
        weight_text.read(as_block(data).text, Names(["O"]), rng.random() < 0.7)


@target(
    60,
    "Dr. O'Neil didn't pay $3.50… @ab #é http://x.y/z. 東京 👍🏽 (U.S.)".encode(),
    can_refuse=False,
)
def running_text(data, path, seed, rng):
    texts = data.decode(errors="replace").split("\n")
    passages = _tokeniser().split(texts)
    pieces = zip(passages.owners.tolist(), passages.spans.tolist(), strict=True)
    assert [texts[n][start:end] for n, (start, end) in pieces] == passages.words()


@target(50, *JSON_SEEDS, "layouts/*.jsonl", most_bytes=150)
def json_objects(data, path, seed, rng):
    list(json_records(Lines("input", [as_block(data)]), insists=True).batches())


@target(30, *CSV_SEEDS, "layouts/*.csv", "layouts/quoted*", most_bytes=100)
def csv_rows(data, path, seed, rng):
    block = as_block(data)
    dialect = find_dialect(block.lines()) or Dialect(",", width=2)
    for rows in dialect.rows(iter([block]), "input"):
        dialect.text(dialect.fitted(row, "input") for row in rows if row[1])


@target(30, "inputs/ner.conll", "inputs/latin1.conll", "é\r\n".encode("utf-16"), most_bytes=60)
def bytes_and_line_ends(data, path, seed, rng):
    encoding = rng.choice(["cp949", "utf-16", "utf-7", *[None] * 6])
    for block in read_blocks(str(path), encoding, rng.randrange(2), as_typed=rng.random() < 0.3):
        assert len(block.lines()) == block.n_lines


@target(10, b"B-PER I-PER O S-X", b"PER_B PER_I - LOC_E", b"B-X I o w-Y", can_refuse=False)
def tags(data, path, seed, rng):
    labels = list(dict.fromkeys(data.decode(errors="ignore").split())) or ["O"]
    ids = np.array(rng.choices(range(len(labels)), k=6), np.int32)
    tagset, scheme = Tagset(labels), rng.choice(list(SCHEMES))
    names, moved = tagset.retag(labels, ids, np.array([0, 2, 6]), scheme, tagset.spelling)
    assert 0 <= moved.min() <= moved.max() < len(names)
    legal_paths(labels, scheme)


@target(
    25,
    "interop/*.template",
    "interop/*.pattern",
    SAMPLES / "sample.template",
    most_bytes=150,
)
def template_lines(data, path, seed, rng):
    Template.parse(enumerate(as_block(data).lines(), 1), "input").for_columns(2)


def reading_options(rng):
    choices = {
        "format": [*FORMATS, *[None] * 50],
        "label_column": ["1", "2", "xpos", "misc:name", "upos,feats:Case", "tag", *[None] * 40],
        "word_column": ["2", "word", *[None] * 50],
        "ignore_columns": ["1", "2-3", "none", *[None] * 50],
        "sentence_column": ["1", "none", *[None] * 50],
        "structure": ["chain", "multiclass", "multilabel", *[None] * 50],
        "label_separator": ["|", *[None] * 50],
        "split_sentences": [True, *[False] * 20],
        "scheme": ["io", "bioes", *[None] * 50],
    }
    return {name: rng.choice(values) for name, values in choices.items()}


@target(60, *DATA_SEEDS, most_bytes=250)
def data_files(data, path, seed, rng):
    Reader(str(path), ReadOptions(**reading_options(rng)), needs_labels=rng.random() < 0.8).read()


@target(5, *CSV_SEEDS, "layouts/*.csv", most_bytes=250)
def data_frames(data, path, seed, rng):
    headings, *rows = (line.split(",") for line in as_block(data).lines())
    padding = [""] * len(headings)
    cells = [[cell or None for cell in (row + padding)[: len(headings)]] for row in rows]
    frame = pandas.DataFrame(cells, columns=headings)
    if rng.random() < 0.5:
        prior_ssvm.read(frame, **reading_options(rng))
        return

    name = rng.choice(["layouts/clean.conll", "layouts/dense-table.tsv", "exports/documents.jsonl"])
    answers = _model_of(name).predict(frame)
    if len(answers) != len(frame):  # they are by sentence, and each token has a row
        assert sum(map(len, answers)) == len(frame)


def parquet_seed():
    features = {"tags": [{"names": ["O", "B-PER"], "_type": "ClassLabel"}]}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pyarrow.table({"tokens": [["Mirra", "left"]], "tags": [[1, 0]]}, metadata=metadata)
    pyarrow.parquet.write_table(table, file := io.BytesIO(), compression="none")
    return file.getvalue()


def read(path, rng, **options):
    options = ReadOptions(chooses_structure=rng.random() < 0.5, **options)
    Reader(str(path), options, needs_labels=rng.random() < 0.8).read()


@target(2, parquet_seed(), "pitfalls/*.parquet")
def parquet_files(data, path, seed, rng):
    read(path, rng)


def read_folder(path, files, rng):
    folder = path.with_name("folder")
    folder.mkdir()
    try:
        for name, content in files.items():
            (folder / name).write_bytes(content)
        read(folder, rng)
    finally:
        shutil.rmtree(folder)


@target(1, parquet_seed())
def parquet_shards(data, path, seed, rng):
    """Either a shard or its name is mutated."""
    name = "".join(filter(str.isalnum, data[:60].decode(errors="ignore")))
    shard = rng.choice([data, parquet_seed()])
    read_folder(path, {"0.parquet": parquet_seed(), f"{name}.parquet": shard}, rng)


@cache
def workbook_parts():
    book = openpyxl.Workbook()
    for row in (["Tickets"], [], ["text", "label"], ["a wrong bill", 1], ["a late box", 2.0]):
        book.active.append(row)
    book.save(file := io.BytesIO())
    archive = zipfile.ZipFile(file)
    return {name: archive.read(name) for name in archive.namelist() if "theme" not in name}


def workbook_with(sheet):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in (workbook_parts() | {SHEET: sheet}).items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return file.getvalue()


SHEET = "xl/worksheets/sheet1.xml"


@target(3, workbook_parts()[SHEET], workbook_with(workbook_parts()[SHEET]))
def workbooks(data, path, seed, rng):
    """Either the sheet or the whole archive is mutated."""
    if data.startswith(b"<"):
        path.write_bytes(workbook_with(data))
    read(path, rng, skip_lines=rng.choice([0, 0, 0, 3, 9]))


@target(
    5,
    b'nlu:\n- intent: go\n  examples: |\n    - to [Keld](city)\n    - [now]{"entity": "time"}\n'
    b"- synonym: x\n- intent: stay\n  examples: &a\n  - text: stay [here](city:home)\n  - wait\n",
    b"## intent:go\n- to [Keld](city) <!-- a -->\n## synonym:x\n- y\n## intent:stay\n- wait\n",
    b'{"rasa_nlu_data": {"common_examples": [{"text": "to Keld", "intent": "go", "entities":'
    b' [{"start": 3, "end": 7, "entity": "city"}]}, {"text": "wait", "intent": "stay"}]}}',
)
def rasa_files(data, path, seed, rng):
    read(path, rng)


@target(
    5,
    "\ufeffOrla\r\nMedlin left Keld.\f".encode()
    + b"T1\tPER 1 5;7 13\tOrla Medlin\n#1\tNote T1\ta\nb\nT2\tLOC 19 23\tKeld\nA1\tOld T2\n",
)
def brat_folders(data, path, seed, rng):
    text, _, annotations = data.partition(b"\f")
    read_folder(path, {"a.txt": text, "a.ann": annotations, "b.txt": text}, rng)


@target(3, b"Bank\tB-ORG\tO\nof\tI-ORG\tO\nKeld\tI-ORG\tB-LOC\n\nSo\tO\t\nOrla\tB-PER\tB-per\n")
def tag_layers(data, path, seed, rng):
    read(path, rng, label_column="2,3", structure=rng.choice([None, "nested", "chain", "joint"]))


@target(2, "pitfalls/row-for-each.csv", "pitfalls/joined.csv", "pitfalls/glued.txt", most_bytes=400)
def sets_in_rows(data, path, seed, rng):
    read(path, rng, structure=rng.choice([None, "multilabel"]))


@target(
    6,
    "interop/conlleval-edge.in",
    *(
        f"interop/{name}.pred"
        for name in ("crfpp", "wapiti", "hmm", "multiclass", "crfsuite", "libsvm")
    ),
    "reading-edges/*.out",
)
def predictions(data, path, seed, rng):
    stem = {"hmm": "seq", "multiclass": "multi", "crfsuite": "crfsuite", "libsvm": "binary"}
    if seed.stem not in stem:
        scored = read_conlleval_input(str(path), ReadOptions(), rng.random() < 0.5, True)
    else:
        gold = INTEROP / f"{stem[seed.stem]}.test"
        scored = read_against_gold(str(gold), [str(path)], ReadOptions())[0]
    scored.tags.score(True)


def tag(model, path, rng, **reading):
    searching = model._model.KIND != "kernel" and rng.random() < 0.5
    options = TaggingOptions(3, True) if searching else TaggingOptions()
    if rng.random() < 0.2:
        options = TaggingOptions(output_format="jsonl", explain=rng.random() < 0.3)
    elif rng.random() < 0.2:
        options = TaggingOptions(output_format=rng.choice(["conllu", "csv"]))
    FileTagger(model._model, str(path), ReadOptions(**reading), options, len).run()


def reshaped(value, rng):
    """JSON with a few parts of another type, which changed bytes would seldom give."""
    if rng.random() < 0.03:
        return rng.choice([None, True, -1, 2, 0.5, "", "a", [], [[]], [None], {}, [{}], [value]])
    if isinstance(value, dict):
        return {key: reshaped(x, rng) for key, x in value.items() if rng.random() < 0.98}
    return [reshaped(x, rng) for x in value] if isinstance(value, list) else value


@target(
    12,
    "exports/*.json*",
    "exports/fasttext.txt",
    "pitfalls/*.jsonl",
    "pitfalls/choices.csv",
    *TOOL_SEEDS,
    most_bytes=400,
)
def tool_exports(data, path, seed, rng):
    records = sample_objects(as_block(data).lines())
    if records and rng.random() < 0.7:
        records = [reshaped(record, rng) for record in records * 2]
        lines = "\n".join(map(json.dumps, records))
        path.write_text(rng.choice([lines, json.dumps(records, indent=rng.choice([None, 1]))]))
    if rng.random() < 0.8:
        read(path, rng)
        return
    model = _model_of(rng.choice(["exports/clean.conll", "exports/documents.jsonl"]))._model
    options = TaggingOptions(
        output_format=rng.choice(["doccano", "prodigy", "label-studio", "jsonl"])
    )
    FileTagger(model, str(path), ReadOptions(), options, len).run()


def saved_and_loaded(model, path):
    model.save(f"{path}.model")
    try:
        return prior_ssvm.load(f"{path}.model")
    except prior_ssvm.DataError as error:
        raise AssertionError("a saved model must load") from error


@target(2, *DATA_SEEDS, most_bytes=500)
def training_and_tagging(data, path, seed, rng):
    found = prior_ssvm.read(path, **reading_options(rng))
    if found._dataset.schema.structure.name == "multiclass" and rng.random() < 0.3:
        model = prior_ssvm.train_kernel(found, kernel="rbf", C=1)
    else:
        solver = rng.choice(["n-slack", "1-slack"])
        model = prior_ssvm.train(found, C=1, max_passes=2, solver=solver, threads=1)
    tag(saved_and_loaded(model, path), rng.choice([path, seed or path]), rng)


@cache
def _model_of(name):
    return prior_ssvm.train(FIXTURES / name, C=1, max_passes=2)


@cache
def _tokeniser():
    return Tokeniser()


@target(4, *DATA_SEEDS, most_bytes=250)
def tagging_other_layouts(data, path, seed, rng):
    names = "clean.conll", "clean.conll", "spreadsheet.csv", "label-leak.conll", "dense-table.tsv"
    tag(_model_of(f"layouts/{rng.choice(names)}"), path, rng, **reading_options(rng))


@target(5, "models/*/*.model", "interop/*.model*", "interop/*.dump")
def models(data, path, seed, rng):
    stem = seed.name.partition(".")[0]
    own = "conll" if stem.startswith(("crfpp", "wapiti")) else stem
    tests = [seed.with_name(f"{own}.test"), INTEROP / "seq.test", INTEROP / "multi.test"]
    model = saved_and_loaded(prior_ssvm.load(path), path)
    tag(model, tests[0] if tests[0].exists() else rng.choice(tests[1:]), rng)


@target(2, "raw_text/*.model", "raw_text/lines.txt")
def raw_text(data, path, seed, rng):
    """Either the model or the text is mutated."""
    text, model = path, seed.with_name(rng.choice(["tagger.model", "documents.model"]))
    if seed.suffix == ".model":
        text, model = seed.with_name("lines.txt"), path
    explain, least_sure = rng.choice([(False, None), (True, None), (False, 2)])
    options = TaggingOptions(output_format="jsonl", explain=explain, least_sure=least_sure)
    tagger = FileTagger(
        prior_ssvm.load(model)._model, str(text), ReadOptions(format="text"), options, len
    )
    tagger.run()


def trained_with(data, path, **options):
    model = prior_ssvm.train(INTEROP / data, C=1, max_passes=1, threads=1, **options)
    saved_and_loaded(model, path)


@target(
    1,
    "interop/*.template",
    "interop/*.pattern",
    ROOT / "prior_ssvm/features/default.template",
)
def templates(data, path, seed, rng):
    trained_with("conll.test", path, template=path)


@target(1, b"1 2 0.5\n3\t4\t2\n# note\n")
def label_costs(data, path, seed, rng):
    trained_with("multi.test", path, label_costs=path)


@target(
    2,
    "\ufeff# ids\r\nID\t\\b[A-Z]{2}\\d{3,6}\\b\r\nO\t(?i)the\r\n".encode(),
    b"PER\t(?<=Dr\\. )\\p{Lu}\\w+\nMAIL\t[\\w.]+@\\w+(\\.\\w+)+\nLOC\te|n.\n",
)
def rules_files(data, path, seed, rng):
    model = _model_of("exports/clean.conll").with_rules(path)
    texts = ["Dr. Médlin sent AB1234 to o.m@keld.example, and the 東京 office. Then left.", ""]
    assert saved_and_loaded(model, path).tag(texts) == model.tag(texts)
    model.redact(texts)


@target(
    1,
    b"New York\tLOC\nthe\nOak Mills\tORG\n",
    b'name,type\n"Oak, Mills",ORG\nFenby,LOC\n',
    b'{"label": "LOC", "pattern": [{"lower": "fenby"}]}\n{"label": "X", "pattern": "a b"}\n',
    b"3 2\nthe 0.5 -1\n. 1e-2 3\nin 0 1\n",
)
def word_lists(data, path, seed, rng):
    trained_with("conll.test", path, **{"vectors" if data[:1].isdigit() else "gazetteer": path})
