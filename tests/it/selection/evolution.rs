//! ENORA and NSGA-II, which have no exact reference.

use labbook::base::Progress;
use labbook::methods::select::search::{Evolution, Outcome, Search};
use labbook::methods::select::{Evaluator, Subset};
use serde_json::json;

use super::evaluators::{bundled, filters};
use super::{cells, planted, selected, study};

/// The `(size, merit)` of each subset that beats all smaller ones and all others of its size.
fn exhaustive_front(evaluator: &dyn Evaluator) -> Vec<(usize, f64)> {
    let columns = evaluator.columns();
    let mut best = vec![f64::NEG_INFINITY; columns + 1];
    for bits in 1..1u32 << columns {
        let subset = Subset::of(columns, (0..columns as u32).filter(|column| bits >> column & 1 == 1));
        best[subset.len()] = best[subset.len()].max(evaluator.merit(&subset));
    }
    let improves = |&size: &usize| best[..size].iter().all(|&smaller| smaller < best[size]);
    (1..=columns).filter(improves).map(|size| (size, best[size])).collect()
}

#[test]
fn the_exhaustive_front_is_reached() {
    let settings = Evolution { generations: 100, ..Evolution::default() };
    for table in ["wine.csv", "oils.csv"] {
        for (name, evaluator) in ["cfs", "consistency"].into_iter().zip(filters(&bundled(table, "class"))) {
            let expected = exhaustive_front(&*evaluator);
            for search in [Search::Enora(settings.clone()), Search::Nsga2(settings.clone())] {
                for seed in 1..=5 {
                    let Outcome { best, front, .. } =
                        search.run_one(0, &*evaluator, seed, &Progress::default()).unwrap();
                    let found: Vec<_> =
                        front.members().iter().map(|member| (member.subset.len(), member.merit)).collect();
                    assert_eq!(found, expected, "{table}, {name}, {search:?}, seed {seed}");
                    assert_eq!(Some(&best), front.members().last());
                }
            }
        }
    }
}

#[test]
fn planted_columns_are_found_whatever_the_seed() {
    let stage = "picks: {run: select, from: data, with: {evaluator: {cfs: {locally_predictive: false}}},
        matrix: {search: [{enora: &size {generations: 50}}, {nsga2: *size}]}}";
    for seed in 1..=5 {
        let project = study(&planted(400, 60, seed), &[stage]);
        project.edit("study.yaml", "version: 1", &format!("version: 1\nseed: {seed}"));
        let found = selected(&project.show("picks"), json!({}));
        assert_eq!(found, ["x1", "x4", "x7", "x1", "x4", "x7"], "seed {seed}");
        assert_eq!(cells(&project.show("picks.front"), &json!({"size": 3}), "columns"), ["x1;x4;x7"; 2]);
    }
}

#[test]
fn runs_are_independent_and_the_best_wins() {
    let [evaluator, _] = filters(&bundled("ad_data.csv", "Class"));
    let search = Search::Enora(Evolution { population: 20, runs: 4, ..Evolution::default() });
    let runs = search.run_all(&[], &*evaluator, 1, &Progress::default()).unwrap();
    let apart = serde_json::to_string(&search.run_one(2, &*evaluator, 1, &Progress::default()).unwrap()).unwrap();
    assert_eq!(runs[2], serde_json::from_str(&apart).unwrap());
    assert!(runs.windows(2).all(|pair| pair[0].best != pair[1].best));
    let combined = Outcome::combine(runs.clone(), None).unwrap();
    assert_eq!(combined.best.merit, runs.iter().map(|run| run.best.merit).fold(0.0, f64::max));
    assert_eq!(combined.effort.subsets, runs.iter().map(|run| run.effort.subsets).sum::<usize>());
    assert_eq!(Some(&combined.best), combined.front.members().last());
}
