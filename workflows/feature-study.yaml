version: 1
description: Which spinal-fluid measurements tell early Alzheimer's disease from health?
seed: 1
params:
  data: data/ad_data.csv        # 333 people, 130 measurements; credits in data/README.md
  target: Class
  mechanism: [search, evaluator, learner]
  higher: [accuracy, auc]
  lower: [rmse, size]

stages:
  data: {run: read, with: {path: $data, target: $target}}

  # Everything below the split learns from nine tenths of the rows, once for each fold.
  folds:  {run: split, from: data, with: {folds: 10}}
  filled: {run: impute, from: folds}
  useful: {run: filter, from: filled}

  picks:
    run: select
    from: useful
    matrix:                     # 4 + 3 + 2 selection mechanisms
      - {search: [best_first, genetic], evaluator: [cfs, consistency]}
      - {search: greedy, evaluator: wrapper, learner: [c45, svm, {forest: {trees: 10}}]}
      - {search: {ranker: {top: 10}}, evaluator: [info_gain, gain_ratio]}

  # Each row is predicted by a model that saw it neither when choosing columns nor when fitting.
  scores:
    run: classify
    from: {data: useful, columns: picks}
    matrix: {classifier: [c45, svm, forest]}
  baseline: {run: classify, from: useful, matrix: {classifier: [majority, c45, svm, forest]}}

  # Drop the mechanisms that are significantly worse, and keep the best trade-offs among the rest.
  test:  {run: friedman, from: scores, over: $mechanism, with: {blocks: [classifier], maximize: $higher, minimize: $lower}}
  front: {run: pareto, from: test.kept, over: $mechanism, with: {average: [classifier], maximize: $higher, minimize: $lower}}

  # The columns that those mechanisms choose fold after fold.
  common: {run: frequency, from: {columns: picks, among: front}, over: [search, evaluator, learner, fold]}

results: [front, common, common.stability, scores, baseline, test, test.ranks]
