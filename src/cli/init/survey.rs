//! A starting study of a customer survey.

use super::{Draft, Profile, listed_columns, quoted, quoted_list};
use crate::base::Diagnostic;

/// A rating, or a fact about a respondent, has at most this many values.
const MAX_ANSWERS: usize = 11;
/// With more clients, pooling them would make the first run slow.
const MAX_POOLED_CLIENTS: usize = 60;

pub fn study(path: &str, columns: &[Profile], score: Option<&str>, client: Option<&str>) -> Result<Draft, Diagnostic> {
    let named = |name: &str| {
        let found = columns.iter().find(|column| column.name == name);
        found.ok_or_else(|| Diagnostic::unknown("column", name, columns.iter().map(|column| column.name)))
    };
    let guess = |names: &[&str], fits: &dyn Fn(&Profile) -> bool| {
        names.iter().find_map(|name| columns.iter().find(|column| column.is_called(&[name]) && fits(column)))
    };
    let is_score = |column: &Profile| column.range.is_some_and(|(least, most)| least >= 0.0 && most <= 10.0);
    let score = (score.map(named).transpose()?)
        .or_else(|| guess(&["nps", "recommend", "likel", "promoter", "overall", "score", "satisf"], &is_score))
        .ok_or_else(|| {
            Diagnostic::usage("which column holds the overall score?")
                .note(listed_columns(columns))
                .help("name it with `--score COL`")
        })?;
    if !is_score(score) {
        return Err(Diagnostic::usage(format!("{} does not hold scores from 0 to 10", quoted(score.name))));
    }
    let is_group =
        |column: &Profile| column.name != score.name && column.distinct > 1 && column.distinct * 10 <= column.known;
    let groups = ["client", "company", "dealer", "branch", "store", "airline", "brand", "account", "site"];
    let client = client.map(named).transpose()?.or_else(|| guess(&groups, &is_group));

    let others =
        columns.iter().filter(|column| column.name != score.name && client.is_none_or(|c| c.name != column.name));
    let is_answer = |column: &&Profile| column.role.is_none() && (2..=MAX_ANSWERS).contains(&column.distinct);
    let (ratings, facts): (Vec<&Profile>, Vec<&Profile>) = others.filter(is_answer).partition(|c| c.range.is_some());
    if ratings.is_empty() {
        let message = format!("beside the score, no column holds ratings: numbers with up to {MAX_ANSWERS} values");
        return Err(Diagnostic::usage(message).help("to study other columns, use `--target COL` without `--nps`"));
    }

    let mut nps = format!("score: {}", quoted(score.name));
    nps.extend(client.map(|client| format!(", client: {}", quoted(client.name))));
    let mut notes = Vec::new();
    // On a shorter scale nobody would reach the usual 9.
    if let Some((_, most)) = score.range.filter(|(_, most)| *most <= 7.0) {
        let top = if most <= 5.0 { 5 } else { 7 };
        nps += &format!(", promoter_from: {top}, passive_from: {}", top - 1);
        notes.push(format!("the scale seems to end at {top}, so that is a promoter and {} a passive", top - 1));
    }
    let (pooling, mined, own, results) = match client {
        Some(client) if (2..=MAX_POOLED_CLIENTS).contains(&client.distinct) => (
            "
  # Each client borrows rows from similar clients that do no worse.
  apart: {run: distance, from: scored}
  tree:  {run: dendrogram, from: apart}
  pools: {run: hamis, from: {data: scored, merges: tree}}
",
            "pools.pooled",
            "pools.own",
            "tree, pools.members, ",
        ),
        _ => ("", "scored", "scored", ""),
    };
    let (stable, flexible) = (quoted_list(&facts[..facts.len().min(3)]), quoted_list(&ratings));
    let (length, support) = (if ratings.len() > 12 { 2 } else { 3 }, if score.known < 1000 { "3" } else { "0.01" });
    let text = format!(
        "\
# Run this file with `labbook run`. After an edit, only what changed is computed again.
# `labbook stages KIND` lists a kind's parameters, and `labbook report` writes a page of findings.
version: 1
description: What should change to turn detractors into promoters?
seed: 1
params:                         # try another value with `--set data=other.csv`
  data: {path}

stages:
  data: {{run: read, with: {{path: $data}}}}

  # Calls each respondent a promoter, a passive or a detractor. Check that these are the right columns.
  scored: {{run: nps, from: data, with: {{{nps}}}}}
{pooling}
  rules:
    run: action_rules
    from: {mined}
    with:
      # What says whom a rule is for, and what can be improved. Move any column that is in the wrong list.
      stable: {stable}
      flexible: {flexible}
      direction: up
      max_length: {length}
      min_support: {support}         # rows, or a share of them; lower this or the confidence for more rules
      min_confidence: 0.5

  # The changes that would raise the score most.
  advice: {{run: recommend, from: {{rules: rules, data: {own}}}, with: {{top: 3}}}}

results: [scored.scores, {results}advice]
"
    );
    Ok(Draft { text, notes })
}
