"""What the higher orders and the other objectives cost on chunking, as ratios to first order."""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import in_turn, run

SECOND_ORDER_LIMIT = 5
JOBS = ("", "--t 2", "--e 1", "-o 1", "-p 2", "--t 3")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=len(JOBS), help="run only so many of them")
    arguments, _ = parser.parse_known_args()
    train, test = (arguments.data / f"chunking/conll2000.{x}.conll.gz" for x in ("train", "test"))

    with tempfile.TemporaryDirectory() as folder:
        models = {job: Path(folder, str(i)) for i, job in enumerate(JOBS[: arguments.jobs])}
        commands = {job: ["ssvm-learn", *job.split(), train, path] for job, path in models.items()}
        times = in_turn(commands, arguments.repeats)

        print(f"{'ssvm-learn':<14}{'seconds':>8}{'ratio':>7}{'MiB':>6}{'passes':>7}{'F1':>7}")
        for job, result in times.items():
            f1 = run(["ssvm-classify", test, models[job]]).value("Entity F1 on test set:")
            print(
                f"{job or 'first order':<14}{result.seconds:8.2f}"
                f"{result.seconds / times[''].seconds:7.1f}{result.mib:6.0f}"
                f"{result.value('Number of iterations:'):7.0f}{f1:7.2f}"
            )

    if "--t 2" in times and times["--t 2"].seconds > SECOND_ORDER_LIMIT * times[""].seconds:
        sys.exit(f"--t 2 takes over {SECOND_ORDER_LIMIT} times as long as first order")


if __name__ == "__main__":
    main()
