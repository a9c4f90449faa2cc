"""Principal components, from the singular value decomposition of the standardised training rows."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

# The last bits depend on the processor, and would otherwise reach the lock.
DIGITS = 5


def main() -> None:
    given, made = Path(os.environ["LABBOOK_IN"]), Path(os.environ["LABBOOK_OUT"])
    wanted = json.loads((given / "params.json").read_text(encoding="utf-8"))["components"]
    numeric = json.loads((given / "columns.json").read_text(encoding="utf-8"))["data"]["numeric"]
    if not numeric:
        sys.exit("the table has no numeric predictors")
    data = pd.read_parquet(given / "data.parquet")
    training = ~data.get("_held_out", pd.Series(False, index=data.index)).to_numpy()

    values = data[numeric].astype(float)
    spread = values[training].std().replace(0, np.nan)
    standard = ((values - values[training].mean()) / spread).fillna(0).to_numpy()
    _, singular, axes = np.linalg.svd(standard[training], full_matrices=False)
    axes = axes[:wanted]
    # An axis and its opposite are equally valid, so each points the way of its largest loading.
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).round(DIGITS).argmax(axis=1)])[:, None]

    names = [f"pc{number + 1}" for number in range(len(axes))]
    # Adding zero turns -0.0 into 0.0.
    components = pd.DataFrame((standard @ axes.T).round(DIGITS) + 0.0, columns=names)
    pd.concat([components, data.drop(columns=numeric)], axis=1).to_parquet(made / "data.parquet")
    shares = (singular**2 / (singular**2).sum())[: len(axes)].round(DIGITS)
    pd.DataFrame({"component": names, "share": shares}).to_parquet(made / "variance.parquet")


if __name__ == "__main__":
    main()
