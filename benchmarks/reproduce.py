"""Repeats Lee and Jang's three experiments with ssvm-compare. Run it again to resume."""

import argparse
import subprocess
import time
from pathlib import Path

BOTH_SOLVERS = "n-slack,1-slack"
# name: (title, source, target, target sizes, solvers to time)
STUDIES = {
    "ner-ko": (
        "Korean NER, news to sports",
        "ner-ko/news",
        "ner-ko/sports",
        "100,500,all",
        "n-slack",
    ),
    "ner-en": (
        "English NER, news to tweets",
        "ner-en/conll2003-nomisc",
        "ner-en/btc",
        "100,500,all",
        "n-slack",
    ),
    "pos": ("POS, general to biomedical", "pos/general", "pos/craft", "100,500,all", "n-slack"),
    **{
        source: (
            f"Sentiment, {source} to kitchen",
            f"sentiment-5k/{source}",
            "sentiment-5k/kitchen",
            "100,400,all",
            BOTH_SOLVERS,
        )
        for source in ("books", "dvd", "electronics")
    },
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("studies", nargs="*", help=f"of {', '.join(STUDIES)}; default: all")
    parser.add_argument("--output", type=Path, default=Path("build/study"))
    parser.add_argument("--seeds", default="2")
    arguments = parser.parse_intermixed_args()
    for name in arguments.studies or STUDIES:
        title, source, target, sizes, solvers = STUDIES[name]
        files = {
            "source": f"{source}.train",
            "target": f"{target}.train",
            "dev": f"{target}.dev",
            "test": f"{target}.test",
        }
        print(f"\n== {title}", flush=True)
        started = time.perf_counter()
        subprocess.run(
            [
                "ssvm-compare",
                *(
                    f"--{role}={next(arguments.data.glob(f'{stem}.*.gz'))}"
                    for role, stem in files.items()
                ),
                *(
                    "--sizes",
                    sizes,
                    "--seeds",
                    arguments.seeds,
                    "--retime",
                    solvers,
                    "--title",
                    title,
                ),
                *("--output", str(arguments.output / name)),
            ],
            check=True,
        )
        print(
            f"({time.perf_counter() - started:.0f} s; results in {arguments.output / name})",
            flush=True,
        )
