"""Writes the demo's two domains from sentence patterns. Every name and event is made up.

In the news a town is a place; in match reports it is usually a team.
"""

import random
from pathlib import Path

FIRST = (
    "Anwen Bram Corin Delia Edric Farah Gideon Hesper Ines Joren Kaia Lorcan Mirra Nils Odile Pavo"
)
STEMS = "Ash Bel Cor Dun Eld Fen Gar Hal Ivel Kes Lan Mor Nor Oak Pen Quar Ros Sel Tarn Wex"
ENDINGS = "by ton wick ford mere dale holm ley"
FIRMS = "Mills Bank Holdings Energy Council Railways University Foods"
DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
NEWS = """\
PERSON , who chairs FIRM , arrived in PLACE on DAY .
FIRM will open NUMBER offices in PLACE next year .
The mayor of PLACE thanked PERSON for the gift .
Shares in FIRM fell NUMBER percent on DAY .
SURNAME said that FIRM had no plans to leave PLACE .
Floods closed the road between PLACE and PLACE .
PLACE expects NUMBER new homes by the spring .
A spokesman for FIRM declined to comment .
PERSON was born near PLACE and studied at FIRM .
Police in PLACE questioned SURNAME for NUMBER hours .
FIRM agreed on DAY to buy FIRM .
" We are pleased , " said PERSON .
Trains from PLACE were delayed again on DAY .
Doctor PERSON resigned after NUMBER years .
Talks between FIRM and the union continue in PLACE .
PERSON told reporters that the deal was fair ."""
SPORT = """\
TEAM beat TEAM by NUMBER goals on DAY .
SURNAME scored twice as TEAM won in PLACE .
TEAM signed PERSON from TEAM .
" We deserved more , " said PERSON .
The TEAM keeper denied SURNAME after NUMBER minutes .
TEAM beat TEAM to go top of the league .
PERSON , who was born near PLACE , joined TEAM on DAY .
FIRM will sponsor TEAM next year .
SURNAME said that TEAM had no plans to sell SURNAME .
Floods closed the ground in PLACE on DAY .
PERSON told reporters that the penalty was fair .
Trains from PLACE were delayed , so fans missed the start .
A spokesman for FIRM praised PERSON .
TEAM won the cup after NUMBER years .
Police in PLACE questioned NUMBER fans .
Doctor PERSON expects SURNAME to play on DAY ."""


def fill(slot: str, rng: random.Random) -> list[tuple[str, str]]:
    def pick(words: str) -> str:
        return rng.choice(words.split())

    town, surname = pick(STEMS) + pick(ENDINGS), pick(STEMS) + pick("son er ing ett ley ton")
    entities = {
        "PERSON": ("PER", [pick(FIRST), surname]),
        "SURNAME": ("PER", [surname]),
        "PLACE": ("LOC", [town]),
        "TEAM": ("ORG", [town]),
        "FIRM": ("ORG", [pick(f"{town} {surname}"), pick(FIRMS)]),
    }
    if slot in entities:
        kind, words = entities[slot]
        return [(word, f"{'I' if i else 'B'}-{kind}") for i, word in enumerate(words)]
    return [({"DAY": pick(DAYS), "NUMBER": str(rng.randint(2, 12))}.get(slot, slot), "O")]


def write(name: str, patterns: str, count: int, seed: int) -> None:
    rng, lines = random.Random(seed), []
    for _ in range(count):
        for slot in rng.choice(patterns.splitlines()).split():
            lines += [f"{word}\t{tag}\n" for word, tag in fill(slot, rng)]
        lines.append("\n")
    Path(__file__).with_name(name).write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    write("news.conll", NEWS, 300, 1)
    write("sports.conll", SPORT, 15, 2)
    write("sports-test.conll", SPORT, 150, 3)
