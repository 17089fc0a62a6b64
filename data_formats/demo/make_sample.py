"""Writes the demo's data from sentence patterns. Every name and event is made up.

In the news a town is a place; in match reports it is usually a team.
"""

import json
import random
import re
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
TICKETS = """\
billing I was charged twice on DAY .
billing My bill is NUMBER pounds too high .
billing Please send the invoice to FIRM .
billing Why did my card payment fail ?
billing FIRM needs a receipt for the payment .
delivery My parcel has not come after NUMBER days .
delivery Can the courier come on DAY ?
delivery Please send the parcel to PLACE instead .
delivery The box has been stuck in PLACE since DAY .
delivery The driver left my order with SURNAME .
account I cannot log in since DAY .
account Please change the name on my account to PERSON .
account My password was refused NUMBER times .
account How do I close the account of PERSON ?
account The link to reset my password has expired ."""

FORM = """\
Patient: {NAME}
Record {ID}, born {DATE}
Address: {ADDRESS}"""
NOTES = """\
Seen on {DATE} with a cough of NUMBER days.
{NAME} says that the knee is better.
Blood pressure was normal, and the dose stays at NUMBER mg.
Discussed with Dr. {NAME}, who agrees.
A neighbour, {NAME}, does the shopping.
Moved last year to {ADDRESS} and likes it.
An X-ray from {DATE} shows no change.
History of DISEASE, stable for NUMBER years.
Rang {NAME} twice, with no answer.
DISEASE was ruled out.
{NAME} was told the result.
Asked about DISEASE, as a cousin has it.
Asked about {NAME}, who visits on DAY.
Review in NUMBER weeks."""
EPONYMS = "Addison Barrett Crohn Cushing Graves Hodgkin Paget Raynaud Wilson"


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


def sentences(patterns: str, count: int, seed: int) -> list[list[tuple[str, str]]]:
    rng = random.Random(seed)
    return [
        [token for slot in rng.choice(patterns.splitlines()).split() for token in fill(slot, rng)]
        for _ in range(count)
    ]


def columns(sentence: list[tuple[str, str]]) -> str:
    return "".join(f"{word}\t{tag}\n" for word, tag in sentence)


def raw(sentence: list[tuple[str, str]]) -> str:
    text = re.sub(r" ([,.?])", r"\1", " ".join(word for word, _ in sentence))
    return re.sub(r'" (.*) "', r'"\1"', text)


def doccano(sentence: list[tuple[str, str]]) -> str:
    text, end = raw(sentence), 0
    spans: list[tuple[int, int, str]] = []
    for word, tag in sentence:
        start = text.index(word, end)
        end = start + len(word)
        if tag != "O":
            spans.append((spans.pop()[0] if tag[0] == "I" else start, end, tag[2:]))
    return json.dumps({"text": text, "label": spans, "Comments": []})


def ticket(sentence: list[tuple[str, str]]) -> str:
    return f"{raw(sentence[1:])},{sentence[0][0]}"


def personal_detail(kind: str, rng: random.Random) -> str:
    if kind == "NAME":
        return " ".join(word for word, _ in fill(rng.choice(["PERSON", "SURNAME"]), rng))
    if kind == "ADDRESS":
        (street, _), (town, _) = *fill("SURNAME", rng), *fill("PLACE", rng)
        return f"{rng.randint(1, 90)} {street} {rng.choice(['Rd.', 'Ave.', 'Lane'])} {town}"
    if kind == "DATE":
        return f"{rng.randint(1, 28)}/{rng.randint(1, 12)}/{rng.randint(1940, 2020)}"
    return str(rng.randint(100_000, 999_999))


def note(rng: random.Random) -> str:
    pattern = "\n".join([FORM, " ".join(rng.sample(NOTES.splitlines(), 4))])
    pattern = pattern.replace("NUMBER", str(rng.randint(2, 12)))
    pattern = pattern.replace("DAY", rng.choice(DAYS.split()))
    pattern = pattern.replace("DISEASE", rng.choice(EPONYMS.split()))

    text, *rest = re.split("[{}]", pattern)
    spans = []
    for kind, following in zip(rest[::2], rest[1::2], strict=True):
        detail = personal_detail(kind, rng)
        spans.append((len(text), len(text) + len(detail), kind))
        text += detail + following
    return json.dumps({"text": text, "entities": spans})


def write(name: str, lines: list[str]) -> None:
    Path(__file__).with_name(name).write_text("\n".join([*lines, ""]), encoding="utf-8")


if __name__ == "__main__":
    write("news.conll", [*map(columns, sentences(NEWS, 300, 1))])
    write("sports.conll", [*map(columns, sentences(SPORT, 15, 2))])
    write("sports-test.conll", [*map(columns, sentences(SPORT, 150, 3))])
    write("sports.txt", [*map(raw, sentences(SPORT, 600, 4))])
    write("sports-doccano.jsonl", [*map(doccano, sentences(SPORT, 40, 4))])
    tickets = list(dict.fromkeys(map(ticket, sentences(TICKETS, 400, 5))))
    write("tickets.csv", ["text,label", *tickets[:90]])
    write("tickets-test.csv", ["text,label", *tickets[90:150]])
    write("tickets.txt", [raw(sentence[1:]) for sentence in sentences(TICKETS, 200, 7)])
    write("notes.jsonl", [note(random.Random(seed)) for seed in range(100)])
    write("notes-test.jsonl", [note(random.Random(seed)) for seed in range(100, 140)])
