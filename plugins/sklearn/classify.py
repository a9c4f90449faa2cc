"""Fits one scikit-learn model for each folder in $LABBOOK_IN, and predicts its held-out rows."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

# The last bits depend on the processor, and would otherwise reach the lock.
DIGITS = 6


def estimator(params: dict[str, Any], rows: int) -> BaseEstimator:
    seed = int(os.environ["LABBOOK_SEED"]) % 2**32
    return {
        # Newton's method converges far beyond the digits that are kept.
        "logistic": LogisticRegression(C=params["c"], solver="newton-cholesky", tol=1e-12),
        "knn": KNeighborsClassifier(min(params["neighbours"], rows)),
        "naive_bayes": GaussianNB(),
        "random_forest": RandomForestClassifier(params["trees"], random_state=seed),
        "gradient_boosting": HistGradientBoostingClassifier(max_iter=params["trees"], random_state=seed),
    }[params["model"]]


def predict(given: Path) -> pd.DataFrame:
    params = json.loads((given / "params.json").read_text(encoding="utf-8"))
    columns = json.loads((given / "columns.json").read_text(encoding="utf-8"))["data"]
    data = pd.read_parquet(given / "data.parquet")
    held_out, numeric = data["_held_out"], columns["numeric"]
    nominal = data[columns["predictors"]].drop(columns=numeric).columns.tolist()
    rows = pd.concat([data[numeric].astype(float), data[nominal].astype(object).fillna("").astype(str)], axis=1)
    classes = data.loc[~held_out, columns["target"]]

    if rows.columns.empty or classes.nunique() == 1:
        model, rows = DummyClassifier(), pd.DataFrame(np.zeros(len(data)))
    else:
        encode = make_column_transformer(
            (make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler()), numeric),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), nominal),
        )
        model = make_pipeline(encode, estimator(params, len(classes)))
    model.fit(rows[~held_out], classes)
    shares = model.predict_proba(rows[held_out]).round(DIGITS)
    return pd.DataFrame(shares, columns=[f"p_{name}" for name in model.classes_])


def main() -> None:
    # labbook already runs a task on each core.
    with threadpool_limits(1):
        for given in Path(os.environ["LABBOOK_IN"]).iterdir():
            predict(given).to_parquet(Path(os.environ["LABBOOK_OUT"], given.name, "data.parquet"))


if __name__ == "__main__":
    main()
