version: 1
description: >-
  Selects the numeric predictors that differ most between the classes, by the Kruskal-Wallis test on the training rows.
  It needs R with jsonlite.
argv: [Rscript, --vanilla, rank.R]
probe: [Rscript, --version]
format: csv
learns_from_target: true
inputs:
  data: A table with a target.
outputs:
  columns: Each numeric `column` with its `statistic`, and whether it is `selected`.
params:
  top: {type: integer, default: 5, min: 1, help: How many columns to select.}
