"""Installs each peer, on first use, into a folder of its own under $LABBOOK_TOOLS."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.process import measure

REPOSITORY = Path(__file__).resolve().parents[2]
PEERS = REPOSITORY / "benches" / "peers"
TOOLS = Path(os.environ.get("LABBOOK_TOOLS", REPOSITORY / "target" / "tools")).resolve() / "bench"

# The arguments of each `pip install`. Together these would resolve to old versions.
ENVIRONMENTS = {
    "science": [["scikit-learn==1.9.1", "pyarrow"]],
    "tables": [["polars", "scipy", "moocore"]],
    "intelex": [["scikit-learn-intelex", "pyarrow"]],
    # Its own pin excludes NumPy 2, on which it finds the same rules twice as fast.
    "action-rules": [["numpy>=2", "pandas<3", "click"], ["--no-deps", "action-rules==2.1.2"]],
    "weka": [["--no-deps", "python-weka-wrapper3==0.3.3"]],
    "ninja": [["ninja"]],
    "snakemake": [["snakemake>=9"]],
    "dvc": [["dvc>=3"]],
}


def made(name: str, recipe: object, make: Callable[[Path], object]) -> Path:
    """The folder `name`, filled by `make` unless it was already completed from the same recipe."""
    folder = TOOLS / name
    stamp = folder / "recipe"
    if not stamp.exists() or stamp.read_text() != repr(recipe):
        print(f"preparing {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        stamp.write_text(repr(recipe))
    return folder


def environment(name: str) -> Path:
    def install(folder: Path) -> None:
        measure([sys.executable, "-m", "venv", "--without-pip", folder])
        pip: list[str | Path] = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
        for arguments in ENVIRONMENTS[name]:
            measure([*pip, "install", "--no-compile", *arguments])

    return made(name, ENVIRONMENTS[name], install)


def program(name: str) -> Path:
    return environment(name) / "bin" / name


def titled(environment_name: str, package: str) -> str:
    """A package's name with its installed version."""
    (record,) = environment(environment_name).glob(f"lib/*/site-packages/{package.replace('-', '_')}-*.dist-info")
    return f"{package} {record.stem.rpartition('-')[2]}"


def script(environment_name: str, name: str, **request: object) -> Any:
    """Runs a script of `peers/`, which takes one JSON object and prints one."""
    python = environment(environment_name) / "bin/python"
    return json.loads(measure([python, PEERS / name, json.dumps(request, default=str)]).output)


def debian(package: str) -> Path:
    """The files of a Debian package, unpacked without installing it."""

    def unpack(folder: Path) -> None:
        measure(["apt-get", "download", package], folder)
        measure(["dpkg", "--extract", *folder.glob("*.deb"), folder])

    return made(f"debian-{package}", package, unpack)
