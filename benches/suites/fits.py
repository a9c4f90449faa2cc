"""One large fit and its predictions, against scikit-learn and scikit-learn-intelex."""

from collections.abc import Iterator
from functools import partial

from harness import inputs, tools
from harness.bench import Bench, Cases, Stages, read_split, stage
from harness.table import Check, Row, Seconds

# By learner: its title, training rows, the peer's environment and package, and the target.
FITS = {
    "c45": ("one tree", 100_000, "science", "scikit-learn", 5),
    "forest": ("100-tree forest", 100_000, "intelex", "scikit-learn-intelex", 2),
    "svm": ("RBF SVM", 10_000, "science", "scikit-learn", 3),
}


def cases(bench: Bench) -> Cases:
    for learner, (name, rows, *_) in FITS.items():
        rows //= 10 if bench.quick else 1
        title = f"{name}, {rows:,} × 50"
        yield title, partial(compare, bench, title, learner, rows)


def stages(learner: str, rows: int) -> Stages:
    data = read_split(inputs.generated("split", rows=rows, columns=50))
    return {"data": data, "score": stage("classify", "data", classifier=learner)}


def compare(bench: Bench, title: str, learner: str, rows: int) -> Iterator[Row]:
    *_, environment, package, target = FITS[learner]
    answer = tools.script(
        environment, "fit.py", learner=learner, folder=inputs.generated("split", rows=rows, columns=50)
    )
    with bench.study(stages(learner, rows), ["score"]) as study:
        ours = Seconds(study.cold().cpu)
        (metrics,) = study.result("score")
    accuracy, theirs = float(metrics["accuracy"]), answer["accuracy"]
    tested = rows // 10
    if learner == "svm":
        agrees = round(abs(accuracy - theirs) * tested) <= 1
    else:
        # Trees and forests are grown differently on each side: no lower, within a standard error.
        agrees = accuracy >= theirs - (theirs * (1 - theirs) / tested) ** 0.5
    check = Check(agrees, f"accuracy {accuracy:.4f} and {theirs:.4f}")
    yield Row(title, ours, tools.titled(environment, package), Seconds(answer["seconds"]), target, check)
