# Compares classifiers as Demšar (JMLR 7, 2006) advises: one score for each table, then a Friedman test with the
# tables as blocks. Folds of one table share rows, so they cannot serve as blocks. Credits are in data/README.md.
version: 1
description: Which classifier does best across ten tables, and does tuning pay?
seed: 1

stages:
  data:
    run: read
    matrix:
      dataset:
        alzheimers:    {path: data/ad_data.csv, target: Class}
        attrition:     {path: data/attrition.csv, target: Attrition}
        breast_cancer: {path: data/breast_cancer.csv, target: class}
        credit:        {path: data/credit_data.csv, target: Status}
        compute_jobs:  {path: data/hpc_data.csv, target: class}
        iris:          {path: data/iris.csv, target: class}
        oils:          {path: data/oils.csv, target: class}
        penguins:      {path: data/penguins.csv, target: species}
        scat:          {path: data/scat.csv, target: Species}
        wine:          {path: data/wine.csv, target: class}

  # Every classifier meets the same folds. `tune` chooses within each fold's training rows.
  scores:
    run: classify
    from: data
    matrix:
      model:
        majority:  {classifier: majority}
        c45:       {classifier: c45}
        forest:    {classifier: forest}
        svm:       {classifier: svm}
        tuned_svm: {classifier: {svm: {tune: {c: [1, 10, 100]}}}}
    with: {folds: 5, repeats: 2}

  accuracy: {run: collect, from: scores, over: [dataset], with: {columns: [accuracy], spread: model}}
  test:
    run: friedman
    from: scores
    over: [model]
    with: {blocks: [dataset], maximize: [accuracy, kappa], post_hoc: wilcoxon_holm}

results: [accuracy, test, test.ranks, test.pairs, scores]
