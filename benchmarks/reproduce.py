"""Repeats Lee and Jang's three experiments with ssvm-compare. Run it again to resume."""

import argparse
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from corpora import Corpora


class Study(NamedTuple):
    title: str
    source: str
    target: str
    sizes: str = "100,500,all"
    seeds: int = 2
    timed_solvers: str = "n-slack"


STUDIES = {
    # One seed, since `all` and `augment` on this source cost as much as all the other studies.
    "ner-ko": Study("Korean NER, news to sports", "ner-ko/news", "ner-ko/sports", seeds=1),
    "ner-en": Study("English NER, news to tweets", "ner-en/conll2003-nomisc", "ner-en/btc"),
    "pos": Study("POS, general to biomedical", "pos/general", "pos/craft"),
    **{
        source: Study(
            f"Sentiment, {source} to kitchen",
            f"sentiment-5k/{source}",
            "sentiment-5k/kitchen",
            sizes="100,400,all",
            timed_solvers="n-slack,1-slack",
        )
        for source in ("books", "dvd", "electronics")
    },
}


def compare(study: Study, data: Path, output: Path, seeds: int | None) -> None:
    file = Corpora(data, output.parent).file
    options = {
        "source": file(study.source, "train"),
        "target": file(study.target, "train"),
        "dev": file(study.target, "dev"),
        "test": file(study.target, "test"),
        "sizes": study.sizes,
        "seeds": seeds or study.seeds,
        "retime": study.timed_solvers,
        "title": study.title,
        "output": output,
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    subprocess.run(["ssvm-compare", "--no-constrain", *flags], check=True)  # as the paper decodes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("studies", nargs="*", help=f"of {', '.join(STUDIES)}; default: all")
    parser.add_argument("--output", type=Path, default=Path("build/study"))
    parser.add_argument("--seeds", type=int, help="samples at each size; default: 2, 1 for ner-ko")
    arguments = parser.parse_intermixed_args()
    if not set(arguments.studies) <= set(STUDIES):
        parser.error(f"the studies are {', '.join(STUDIES)}")

    for name in arguments.studies or STUDIES:
        print(f"\n== {STUDIES[name].title}", flush=True)
        output = arguments.output / name
        started = time.perf_counter()
        compare(STUDIES[name], arguments.data, output, arguments.seeds)
        print(f"({time.perf_counter() - started:.0f} s; results in {output})", flush=True)
