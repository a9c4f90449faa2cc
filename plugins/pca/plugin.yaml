version: 1
description: >-
  Replaces the numeric predictors by their principal components. The columns are standardised and the components found
  on the training rows; a gap counts as the column's mean. It needs Python with pandas and pyarrow.
argv: [python3, project.py]
probe: [python3, -c, "from importlib.metadata import version; print(*map(version, ['numpy', 'pandas']))"]
inputs:
  data: A table with numeric predictors.
outputs:
  data: The table with `pc1`, `pc2` and so on in their place.
  variance: The `share` of the variance that each `component` explains.
params:
  components: {type: integer, default: 2, min: 1, help: How many components to keep at most.}
