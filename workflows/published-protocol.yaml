# The protocol of "Towards semi-automatic human performance evaluation: The case study of a contact center".
# The paper's table is private, so this runs on a made-up one of the same shape. Its rating is driven by
# avg_break_sessions, inactivity_time, avg_management, var_fraction_morning and agent_seniority.
#
# `labbook run published-protocol.yaml --set runs=1` gives a first look in a fraction of the time.
version: 1
description: The published contact-center protocol, 79 selection mechanisms in all, on a made-up table
seed: 1
params:
  data: data/agents.arff
  runs: 30
  mechanism: [search, evaluator, learner, metric]
  higher: [accuracy, auc]
  lower: [rmse, size]

stages:
  data:   {run: read, with: {path: $data}}
  filled: {run: impute, from: data}
  useful: {run: filter, from: filled}

  # The paper gives the number of its mechanisms but no list. These four grids come to that number.
  picks:
    run: select
    from: useful
    matrix:
      - search: &searches       # 6 searches by 2 filters
          - best_first
          - greedy
          - linear_forward
          - genetic
          - pso
          - enora: {runs: $runs, population: 100, generations: 100, final_folds: leave_one_out}
        evaluator: [cfs, consistency]
      - search: *searches       # 6 searches by 9 wrappers
        evaluator: wrapper
        learner: &learners [c45, svm, {forest: {trees: 10}}]
        metric: &metrics [accuracy, auc, rmse]
      - search: ranker          # 4 one-column filters
        evaluator: [info_gain, gain_ratio, symmetrical_uncertainty, significance]
      - search: ranker          # 9 one-column wrappers
        evaluator: wrapper
        learner: *learners
        metric: *metrics

  # As in the paper, the rows that chose the columns also score them, which labbook allows only with `in_sample`.
  # These scores are too high; selection-bias.yaml measures by how much.
  scores:
    run: classify
    from: {data: useful, columns: picks}
    matrix: {classifier: [c45, svm, forest]}
    with: {folds: leave_one_out, in_sample: true}

  # Three blocks are too few to separate any two of 79 treatments, so the test drops none: see `can_separate`.
  test:   {run: friedman, from: scores, over: $mechanism, with: {blocks: [classifier], maximize: $higher, minimize: $lower}}
  front:  {run: pareto, from: test.kept, over: $mechanism, with: {average: [classifier], maximize: $higher, minimize: $lower}}
  common: {run: frequency, from: {columns: picks, among: front}, over: $mechanism}

results: [scores, test, test.ranks, front, common]
