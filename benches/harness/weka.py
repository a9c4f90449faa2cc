"""WEKA in one JVM that lives as long as the benchmark, so that it stays warm."""

import atexit
import functools
import json
import subprocess
from typing import Any

from harness import tools
from harness.process import Failed, measure


@functools.cache
def machine() -> "subprocess.Popen[str]":
    (library,) = tools.environment("weka").glob("lib/*/site-packages/weka/lib")
    jars = f"{library}/*:{tools.debian('libsvm3-java')}/usr/share/java/*"
    sources = sorted(tools.PEERS.glob("*.java"))
    classes = tools.made(
        "weka-driver",
        [source.read_text() for source in sources],
        lambda folder: measure(["javac", "-cp", jars, "-d", folder, *sources]),
    )
    options = ["-Xmx4g", "-XX:+UseSerialGC", "--add-opens=java.base/java.lang=ALL-UNNAMED", f"-DWEKA_HOME={classes}"]
    options.append("-Dweka.packageManager.offline=true")
    java = subprocess.Popen(
        ["java", *options, "-cp", f"{classes}:{jars}", "Driver"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    atexit.register(java.communicate)
    return java


def ask(*words: object) -> Any:
    """Sends a request to `peers/Driver.java`."""
    java = machine()
    assert java.stdin and java.stdout
    print(*words, sep="\t", file=java.stdin, flush=True)
    answer = java.stdout.readline()
    if not answer.startswith(("{", '"')):
        machine.cache_clear()
        raise Failed(f"WEKA ended during {words[:3]}: {answer}")
    return json.loads(answer)


def title() -> str:
    return f"WEKA {ask('version')}"
