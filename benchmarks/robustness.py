"""True estimates, other letter cases, stale models, class names, and the cost of confidences."""

import json
import statistics
from collections.abc import Callable
from pathlib import Path

from corpora import Corpora, command_line
from measure import in_turn, run

NEWS = "ner-en/conll2003-nomisc"
TWEETS = "ner-en/btc"
KITCHEN = "sentiment-5k/kitchen"
CLINC = "intents/clinc"
N_INTENTS = 150  # each run of so many lines of CLINC has every class once
JOBS = "estimates", "case", "stale", "names", "cost"

MOST_ERROR = 6  # points, between an estimate and the score
MOST_CASE_GAP = 7  # points, below the score on text as written
MOST_CASE_PRICE = 0.4  # points that the copies cost on text as written
MOST_COST = 1.6  # fits


class Bench(Corpora):
    def _train(self, name: str, command: str, *arguments: object) -> Path:
        """Return the model that a command writes. Its record lies beside it."""
        model = self.work / f"{name}.model"
        run([f"ssvm-{command}", "--json", model.with_suffix(".json"), *arguments, model])
        return model

    def estimates(self) -> None:
        print(f"\n{'':<48}estimate   score")
        self._copies()
        for corpus, before, after in (
            (KITCHEN, 1200, 1600),
            (KITCHEN, 1200, 1205),
            ("pos/craft", 500, 600),
            ("ner-ko/sports", 1500, 2000),
        ):
            prior = self._train("prior", "learn", self.sample(corpus, before))
            model = self._train("grown", "adapt", "--prior", prior, self.sample(corpus, after))
            name = f"{corpus} grown from {before} to {after}"
            self.require(self._error(name, corpus, model) <= MOST_ERROR, f"the estimate for {name}")

    def _copies(self) -> None:
        """Take the mean error of eight samples, since 100 reviews alone move it by 3 points."""
        lines = self.examples(KITCHEN, "train")
        errors = []
        for rare_class in ("-1", "+1"):
            rare = [line for line in lines if line.split()[0] == rare_class]
            common = [line for line in lines if line.split()[0] != rare_class]
            for start in range(0, 400, 100):
                copied = self.write("copied.dat", common[:700] + 7 * rare[start : start + 100])
                name = f"100 of class {rare_class}, copied seven times"
                errors.append(self._error(name, KITCHEN, self._train("copied", "learn", copied)))

        print(f"  mean error {statistics.mean(errors):.2f}, and at worst {max(errors):.2f}")
        self.require(statistics.mean(errors) <= MOST_ERROR, "the estimates with copies")

    def _error(self, name: str, corpus: str, model: Path) -> float:
        """Print a model's estimate and its score, and return their distance, or 0 with none."""
        estimate = json.loads(model.with_suffix(".json").read_text())["scores"]["estimate"]
        score = self.score(model, corpus)
        shown = f"{estimate['score']:.2f}" if estimate else "none"
        print(f"{name:<48}{shown:>8}{score:8.2f}", flush=True)
        return abs(estimate["score"] - score) if estimate else 0

    def case(self) -> None:
        """Set each model beside one with no safeguards, and so no copies in other cases."""
        print(f"\n{'F1':<24}no copies  as written  lower case    capitals")
        news = self.source_model(NEWS)
        text = self.file(NEWS, "train")
        old_news = self._train("old-news", "learn", "--no-safeguards", text)
        self._check_case("learnt on news", NEWS, old_news, news)

        tweets = self.sample(TWEETS, 500)
        without = self._train("without", "adapt", "--no-safeguards", "--prior", old_news, tweets)
        adapted = self._train("adapted", "adapt", "--prior", news, tweets)
        self._check_case("adapted to 500 tweets", TWEETS, without, adapted)

        without = self._train("without", "distill", "--no-safeguards", old_news, text)
        student = self._train("student", "distill", news, text)
        self._check_case("distilled on news", NEWS, without, student)

    def _check_case(self, name: str, corpus: str, without: Path, model: Path) -> None:
        before = self.score(without, corpus)
        written, lower, capitals = (
            self._recased_score(model, corpus, recase) for recase in (str, str.lower, str.upper)
        )
        print(
            f"{name:<21}", *(f"{x:11.2f}" for x in (before, written, lower, capitals)), flush=True
        )
        self.require(before - written <= MOST_CASE_PRICE, f"text as written, {name}")
        self.require(written - min(lower, capitals) <= MOST_CASE_GAP, f"other cases, {name}")

    def _recased_score(self, model: Path, corpus: str, recase: Callable[[str], str]) -> float:
        sentences = (
            "".join(f"{recase(word)}\t{tag}\n" for word, tag in sentence)
            for sentence in self.sentences(corpus)
        )
        result = run(["ssvm-classify", self.write("recased.conll", sentences), model])
        return result.value("F1 on test set:")

    def stale(self) -> None:
        print(f"\n{'under a news model':<28}    rate  confidence  warning")
        few_tweets = self.write("few-tweets.conll", self.examples(TWEETS)[:20])
        for name, path, is_stale in (
            ("news", self.file(NEWS), False),
            ("tweets", self.file(TWEETS), True),
            ("other tweets and comments", self.file("ner-en/wnut17"), True),
            ("biomedical text", self.file("ner-en/bc5cdr"), True),
            ("20 tweets", few_tweets, False),
        ):
            record = self.work / "tagged.json"
            output = run(["ssvm-classify", "--json", record, path, self.source_model(NEWS)]).output
            findings = json.loads(record.read_text())["findings"]
            n_warnings = output.count("may be stale")
            print(f"{name:<28}{_shown(findings['file'])}{'yes' if n_warnings else 'no':>9}")
            self.require(n_warnings == int(is_stale), f"the warning for {name}")
        print(f"{'its held-out training text':<28}{_shown(findings['held_out'])}", flush=True)

    def names(self) -> None:
        print(f"\n{'CLINC, accuracy':<16}no names   names")
        for size in (1, 10, 100):
            train = self.sample(CLINC, size * N_INTENTS)
            nameless = self.score(self._train("nameless", "learn", "--no-name-prior", train), CLINC)
            named = self.score(self._train("named", "learn", train), CLINC)
            print(f"{f'{size} a class':<16}{nameless:8.2f}{named:8.2f}", flush=True)
            least = 56 if size == 1 else nameless - 0.5
            self.require(named >= least, f"class names with {size} a class")

    def cost(self) -> None:
        print(f"\n{'CPU seconds':<28}one fit  with confidences")
        for corpus in (NEWS, "pos/ewt", CLINC):
            learn = ["ssvm-learn", "--threads", 1, self.file(corpus, "train"), self.work / "model"]
            times = in_turn({"one": [*learn, "--no-calibrate"], "all": learn}, repeats=3)
            one = times["one"].cpu_seconds
            ratio = times["all"].cpu_seconds / one
            print(f"{corpus:<28}{one:7.2f}{ratio:12.2f} times", flush=True)
            self.require(ratio <= MOST_COST, f"the cost of confidences on {corpus}")


def _shown(findings: dict[str, float]) -> str:
    return f"{findings['rate']:8.3f}{findings['confidence']:12.2f}"


if __name__ == "__main__":
    arguments = command_line(__doc__, "robustness", JOBS).parse_args()
    bench = Bench(arguments.data, arguments.work, arguments.split)
    bench.run_jobs(arguments.jobs)
