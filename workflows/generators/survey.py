"""Writes the made-up customer survey, data/survey.csv, to standard output: python3 survey.py [CLIENTS [ROWS [SEED]]]

Each client belongs to one of four groups, and a group's overall scores follow three of the twelve ratings. Only
`Random.random` and arithmetic are used, so every Python 3 on every machine writes the same bytes.
"""

import csv
import sys
from collections.abc import Iterator
from random import Random

DRIVERS = [
    ("speed", "on_time", "availability"),
    ("price", "billing", "warranty"),
    ("courtesy", "updates", "advice"),
    ("quality", "cleanliness", "expertise"),
]
QUESTIONS = sorted(question for drivers in DRIVERS for question in drivers)
SERVICES = ["field", "parts", "shop"]
UNANSWERED = 0.02


def bell(random: Random) -> float:
    """Nearly standard normal."""
    return (random.random() + random.random() + random.random() - 1.5) * 2


def on_scale(value: float, lowest: int, highest: int) -> int:
    return max(lowest, min(highest, int(value + 0.5)))


def response(random: Random, group: int, standard: float) -> list[object]:
    """A customer's mood lifts all ratings a little, and the ratings of one topic move together."""
    mood = standard + 0.3 * bell(random)
    ratings = {}
    for topic in DRIVERS:
        experience = mood + 0.8 * bell(random)
        for question in topic:
            ratings[question] = on_scale(experience + 0.7 * bell(random), 1, 5)
    driven = sum(ratings[question] for question in DRIVERS[group]) / 3
    overall = on_scale(1.9 * driven + 0.9 + 0.5 * bell(random), 0, 10)
    answers = [ratings[question] if random.random() >= UNANSWERED else "" for question in QUESTIONS]
    return [SERVICES[int(random.random() * len(SERVICES))], *answers, overall]


def survey(clients: int, rows: int, seed: int) -> Iterator[list[object]]:
    random = Random(seed)
    yield ["client", "service", *QUESTIONS, "overall"]
    for client in range(clients):
        name, standard = f"client_{client + 1:0{len(str(clients))}}", 3.4 + 0.6 * random.random()
        for _ in range(int(rows / clients * (0.7 + 0.6 * random.random()))):
            yield [name, *response(random, client % len(DRIVERS), standard)]


def main(clients: int = 34, rows: int = 25_000, seed: int = 1) -> None:
    csv.writer(sys.stdout, lineterminator="\n").writerows(survey(clients, rows, seed))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
