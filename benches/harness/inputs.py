"""The tables that both sides work on."""

from pathlib import Path

from harness import tools

SHIPPED = tools.REPOSITORY / "workflows"


def uci(name: str) -> Path:
    return tools.debian("weka") / "usr/share/doc/weka/examples" / f"{name}.arff"


def generated(kind: str, **settings: object) -> Path:
    """The folder of files that the function `kind` of `peers/generate.py` writes."""
    name = "-".join([kind, *map(str, settings.values())])
    recipe = (tools.PEERS / "generate.py").read_text()
    return tools.made(
        f"data/{name}",
        recipe,
        lambda folder: tools.script("science", "generate.py", kind=kind, folder=folder, **settings),
    )


def arff(rows: int, columns: int, **settings: object) -> Path:
    return generated("arff", rows=rows, columns=columns, **settings) / "table.arff"


def agents() -> Path:
    return SHIPPED / "data/agents-imputed.arff"


def survey(clients: int, rows: int) -> Path:
    return generated("survey", clients=clients, rows=rows) / "survey.csv"
