"""Adapts a CRFsuite POS model with 100 sentences, beside the same from a source model of ours."""

import sys
from pathlib import Path

from corpora import command_line
from measure import run, script
from peers import crfsuite_sentences

SENTENCES = 100
ITERATIONS = 60  # of L-BFGS; the rest are CRFsuite's defaults


def train_crf(data: Path, model: Path) -> None:
    import pycrfsuite

    trainer = pycrfsuite.Trainer("lbfgs", {"max_iterations": ITERATIONS}, verbose=False)
    for features, labels in crfsuite_sentences(str(data)):
        trainer.append(features, labels)
    trainer.train(str(model))


def differing_tags(crf: Path, test: Path, predictions: Path) -> tuple[int, int]:
    """Between python-crfsuite's own tagger and ssvm-classify; and the number of tokens."""
    import pycrfsuite

    tagger = pycrfsuite.Tagger()
    tagger.open(str(crf))
    theirs = [tag for features, _ in crfsuite_sentences(str(test)) for tag in tagger.tag(features)]
    run(["ssvm-classify", test, crf, predictions])
    ours = predictions.read_text().split()
    return sum(a != b for a, b in zip(ours, theirs, strict=True)), len(ours)


def main() -> None:
    arguments, _ = command_line(__doc__, "crf-prior").parse_known_args()
    work, names = arguments.work, ("general.train", "craft.train", "craft.dev", "craft.test")
    source, test = work / "general.train.crf", work / f"craft.{arguments.split}.crf"
    crf, own, target, model = (work / name for name in ("crf", "own", "target.crf", "model"))
    if not crf.exists():
        run(
            script("featurize.py", work, *(f"{x}={arguments.data}/pos/{x}.conll.gz" for x in names))
        )
        train_crf(source, crf)
    sentences = (work / "craft.train.crf").read_text().split("\n\n")
    target.write_text("\n\n".join([*sentences[:SENTENCES], ""]))
    run(["ssvm-learn", "--format", "crfsuite", source, own])

    def score(path: Path, *command: object) -> float:
        if command:
            run([*command, "--format", "crfsuite", target, path])
        return run(["ssvm-classify", test, path]).value("Accuracy on test set:")

    scores = {
        "the CRF as it is": score(crf),
        "the target alone": score(model, "ssvm-learn"),
        "the CRF, adapted": score(model, "ssvm-adapt", "--prior", crf),
        "our source model, adapted": score(model, "ssvm-adapt", "--prior", own),
    }
    differing, n_tokens = differing_tags(crf, test, work / "tags")
    print(f"general to craft with {SENTENCES} sentences, accuracy on {arguments.split}:")
    print(*(f"  {name:<28}{value:6.2f}" for name, value in scores.items()), sep="\n")
    print(f"  tags unlike CRFsuite's own: {differing} of {n_tokens:,}")
    unadapted, alone, adapted, ours = scores.values()
    if adapted <= max(unadapted, alone) or adapted < ours - 1 or differing > n_tokens / 10_000:
        sys.exit("the CRF prior falls short")


if __name__ == "__main__":
    main()
