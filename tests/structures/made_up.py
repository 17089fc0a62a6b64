"""Made-up records with an intent and slots, or with nested entities."""

import json
import random
import re
from pathlib import Path

NAMES = ["Orla", "Benno", "Casimir", "Dilys", "Evander", "Fenna", "Gorm", "Hesper", "Ilse", "Joss"]
TOWNS = ["Arlow", "Brimley", "Carrow Bay", "Dunmere", "East Fell", "Farrow", "Glenby", "Holt"]
FILLERS = {
    "city": TOWNS,
    "destination": TOWNS,
    "artist": NAMES,
    "contact": NAMES,
    "day": ["today", "tomorrow", "next week", "on friday"],
    "dish": ["soup", "fried rice", "pasta", "lentil stew", "noodles"],
}
REQUESTS = {
    "weather": ["will it rain in {city} {day}", "{city} forecast please", "how cold is {city}"],
    "travel": ["get me a train to {destination} {day}", "{destination} tickets please"],
    "music": ["play something by {artist}", "put on {artist} please", "i want songs by {artist}"],
    "call": ["ring {contact} {day}", "phone {contact} please", "Hello there. Dial {contact} now."],
    "cook": ["how do i make {dish}", "a recipe for {dish} please", "boil some {dish}"],
}
STORIES = [
    "[PER [PER {name}] 's sister] left early",
    "we met [PER {name}] at [ORG the bank of [LOC {town}]] again",
    "it rained in [LOC {town}] all day",
    "[PER the mayor of [LOC {town}]] spoke to [PER {name}] today",
    "[PER the head of [ORG the bank of [LOC {town}]]] resigned",
    "nothing happened that week",
]


def parsed(marked):
    """Return the record of a text whose spans are written as [TYPE words]."""
    text, opened, spans = "", [], []
    for part in re.split(r"(\[\w+ |\])", marked):
        if part == "]":
            start, name = opened.pop()
            spans.append([start, len(text), name])
        elif part.startswith("["):
            opened.append((len(text), part[1:-1]))
        else:
            text += part
    return {"text": text, "entities": sorted(spans)}


def requests(count, seed=0, intents=tuple(REQUESTS)):
    rng = random.Random(seed)
    records = []
    for i in range(count):
        intent = intents[i % len(intents)]
        slots = {name: f"[{name} {rng.choice(words)}]" for name, words in FILLERS.items()}
        records.append(parsed(rng.choice(REQUESTS[intent]).format(**slots)) | {"intent": intent})
    return records


def stories(count, seed=0, shapes=STORIES):
    rng = random.Random(seed)
    return [
        parsed(shapes[i % len(shapes)].format(name=rng.choice(NAMES), town=rng.choice(TOWNS)))
        for i in range(count)
    ]


def save(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def load(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def spans_in(answer):
    return sorted([x["start"], x["end"], x["label"]] for x in answer["entities"])


def using(finished):
    """Return the options of a run's Using: line."""
    return re.search(r"Using: (.*) \(", finished.out)[1].split()
