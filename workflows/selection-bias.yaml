# Scores each selection mechanism twice on the same folds: with columns chosen from the training rows alone, and with
# columns chosen from the whole table. The table is made up; data/README.md names the five columns that drive it.
version: 1
description: How far does choosing columns on the test rows inflate accuracy?
seed: 1
params:
  data: data/agents.arff

stages:
  data:  {run: read, with: {path: $data}}
  outer: {run: split, from: data, with: {folds: 10}}

  # The honest estimate: each fold has its own fills and its own columns.
  filled: {run: impute, from: outer}
  picks:
    run: select
    from: filled
    matrix: &mechanisms
      - {search: [best_first, genetic], evaluator: [cfs, consistency]}
      - {search: [best_first, genetic], evaluator: wrapper, learner: [c45, svm, {forest: {trees: 10}}]}
  held_out:
    run: classify
    from: {data: filled, columns: picks}
    matrix: &classifiers {classifier: [c45, svm, forest]}

  # The flattering one differs only in that the selection has seen the test rows.
  all_filled: {run: impute, from: data}
  all_picks:  {run: select, from: all_filled, matrix: *mechanisms}
  leaked:
    run: classify
    from: {data: filled, columns: all_picks}
    matrix: *classifiers
    with: {in_sample: true}

  # What guessing achieves, and what each classifier does with no selection.
  baseline: {run: classify, from: filled, matrix: {classifier: [majority, c45, svm, forest]}}

  # One row for each mechanism, with the two accuracies side by side.
  gap:
    run: collect
    from: {leaked: leaked, held_out: held_out}
    with: {columns: [accuracy], average: [classifier], spread: input}
  common: {run: frequency, from: picks, over: [search, evaluator, learner, fold]}

results: [gap, baseline, common, common.stability]
