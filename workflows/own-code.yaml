# Python and R beside the built-in stages. The three plugins are in ../plugins; docs/plugins.md says what they need.
version: 1
description: Do three principal components, or the three best columns by a rank test, predict better?

stages:
  data:
    run: read
    with: {target: class}
    matrix:
      dataset:
        wine: {path: data/wine.csv}
        iris: {path: data/iris.csv}
        breast_cancer: {path: data/breast_cancer.csv}
  folds: {run: split, from: data, with: {folds: 3}}

  projected: {run: pca, from: folds, with: {components: 3}}    # Python, through Parquet
  ranked: {run: kruskal, from: folds, with: {top: 3}}          # R, through CSV

  on_components:
    run: classify
    from: projected
    matrix: {classifier: [c45, sklearn]}                       # scikit-learn's logistic regression
  on_columns:
    run: classify
    from: {data: folds, columns: ranked}
    matrix: {classifier: [c45, sklearn]}

  scores: {run: collect, from: {components: on_components, columns: on_columns}, over: [dataset, classifier]}
  test: {run: friedman, from: scores, over: [input, classifier], with: {blocks: [dataset], maximize: [accuracy, auc]}}

results: [scores, test, test.ranks]
