version: 1
description: >-
  A scikit-learn classifier. Gaps are filled, numbers standardised and categories one-hot encoded, all from the
  training rows. It needs Python with scikit-learn, pandas and pyarrow.
as: classifier
argv: [python3, classify.py]
probe: [python3, -c, "from importlib.metadata import version; print(*map(version, ['scikit-learn', 'numpy', 'scipy', 'pandas']))"]
params:
  model:
    choices: [logistic, knn, naive_bayes, random_forest, gradient_boosting]
    default: logistic
    help: The learning algorithm.
  c: {type: number, default: 1, min: 1e-12, help: "For `logistic`: the inverse of the penalty's strength."}
  neighbours: {type: integer, default: 5, min: 1, help: "For `knn`: how many rows vote."}
  trees: {type: integer, default: 100, min: 1, help: "For `random_forest` and `gradient_boosting`: how many trees."}
