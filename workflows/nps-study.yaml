# From survey answers to ranked advice for each of 34 clients; docs/nps-study.md walks through it.
# The survey is made up. data/survey.md names the groups of clients and the ratings that drive each.
version: 1
description: What should each client change to turn detractors into promoters?
seed: 1
params:
  data: data/survey.csv

stages:
  data:   {run: read, with: {path: $data}}
  scored: {run: nps, from: data, with: {client: client, score: overall}}

  # Each client borrows rows from similar clients that do no worse.
  apart: {run: distance, from: scored}
  tree:  {run: dendrogram, from: apart}
  pools: {run: hamis, from: {data: scored, merges: tree}}

  own_rules:
    run: action_rules
    from: pools.own
    with: &mining
      stable: [service]         # every rating is flexible
      undesired: detractor
      desired: promoter
      min_support: 0.02         # a share: counted in rows, a pool would pass more rules just by being larger
      min_confidence: 0.85
      direction: up
  pooled_rules: {run: action_rules, from: pools.pooled, with: *mining}

  compared: {run: compare_rules, from: {own: own_rules, pooled: pooled_rules}}
  advice:   {run: recommend, from: {rules: pooled_rules, data: pools.own}, with: {top: 3}}

results: [scored.scores, tree, pools.members, pools.summary, pools.trace, compared, advice]
