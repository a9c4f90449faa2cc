//! The subset evaluators, called as a search calls them.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Mutex;

use labbook::base::{Cancel, Cancelled, Digest, Progress};
use labbook::methods::data::{Dataset, Feature, MISSING};
use labbook::methods::learn::{Classifier, Metric};
use labbook::methods::random::JavaRandom;
use labbook::methods::select::evaluate::{Cfs, Consistency, Protocol, Repetition, Training, Wrapper};
use labbook::methods::select::search::{Effort, Search};
use labbook::methods::select::{Evaluator, Subset};
use labbook::table::NamedDataset;
use labbook::table::read::{Notes, Options, read};
use serde_json::{Value, json};

use super::weka::{TABLES, assert_none, tolerance};
use crate::support::{reference, reference_json, repository};

fn load(path: &Path, target: Option<&str>) -> NamedDataset {
    let options = Options { target: target.map(Into::into), ..Options::default() };
    let table = read(&|| Ok(Box::new(std::fs::File::open(path)?)), &options, &mut Notes::default());
    table.unwrap().dataset().unwrap()
}

pub fn bundled(table: &str, target: &str) -> Dataset {
    load(&repository(&format!("workflows/data/{table}")), Some(target)).data
}

/// CFS and consistency, on every row.
pub fn filters(data: &Dataset) -> [Box<dyn Evaluator>; 2] {
    let training = Training {
        columns: data.features.len(),
        feature: &|column| Ok(data.features[column].clone()),
        labels: &data.labels,
        classes: data.classes,
        rows: &(0..data.rows() as u32).collect::<Vec<_>>(),
        progress: &Progress::default(),
    };
    [Box::new(Cfs::new(&training).unwrap()), Box::new(Consistency::new(&training).unwrap())]
}

/// Wrappers with one `name` share their scores.
fn wrapper(name: &str, data: &Dataset, folds: usize, metric: Metric) -> Wrapper {
    let (identity, data, learner) = (Digest::of(name), data.clone().into(), Classifier::default().learner());
    Wrapper::new(Protocol { identity, data, learner, folds, seed: 1, repetition: Repetition::default() }, metric)
}

/// Nominal columns with gaps, from a constant to an identifier.
fn random_table(random: &mut JavaRandom) -> Dataset {
    let mut codes = |levels, gaps| {
        (0..80).map(|_| if random.unit() < gaps { MISSING } else { random.below(levels) as u32 }).collect()
    };
    let shapes = [(1, 0.0), (1, 0.2), (2, 0.0), (2, 0.1), (3, 0.0), (3, 1.0), (4, 0.3), (5, 0.0), (90, 0.1), (70, 0.0)];
    let features = shapes.map(|(levels, gaps)| Feature::Nominal { codes: codes(levels, gaps), levels });
    Dataset { features: features.into(), labels: codes(3, 0.0), classes: 3 }
}

fn random_subset(random: &mut JavaRandom) -> Subset {
    Subset::of(10, (0..10).filter(|_| random.below(3) == 0))
}

#[test]
fn a_neighbour_has_the_merit_that_it_has_alone() {
    let random = &mut JavaRandom::new(1);
    for evaluator in filters(&random_table(random)) {
        for _ in 0..100 {
            let (parent, flips) = (random_subset(random), Vec::from_iter(0..10));
            let alone: Vec<f64> = flips.iter().map(|&column| evaluator.merit(&parent.flipped(column))).collect();
            assert_eq!(evaluator.neighbours(&parent, &flips), alone);
        }
    }
}

#[test]
fn consistency_counts_the_majorities_of_equal_rows() {
    let random = &mut JavaRandom::new(2);
    let data = random_table(random);
    let [_, consistency] = filters(&data);
    for _ in 0..100 {
        let subset = random_subset(random);
        let mut groups = BTreeMap::<Vec<u32>, [usize; 3]>::new();
        for (row, &class) in data.labels.iter().enumerate() {
            let code = |column: u32| match &data.features[column as usize] {
                Feature::Nominal { codes, .. } => codes[row],
                Feature::Numeric(_) => unreachable!(),
            };
            groups.entry(subset.iter().map(code).collect()).or_default()[class as usize] += 1;
        }
        let agreeing: usize = groups.values().flat_map(|counts| counts.iter().max()).sum();
        assert_eq!(consistency.merit(&subset), 1.0 - (80 - agreeing) as f64 / 80.0);
    }
}

#[test]
fn identifiers_need_no_table_of_all_their_pairs() {
    const ROWS: u32 = 200_000;
    let identifier = Feature::Nominal { codes: (0..ROWS).collect(), levels: ROWS as usize };
    let labels = (0..ROWS).map(|row| row % 2).collect();
    let [cfs, consistency] = filters(&Dataset { features: vec![identifier; 2], labels, classes: 2 });
    // Each gives the class's one bit at the cost of its own entropy, and the second adds nothing.
    assert!((cfs.merit(&Subset::full(2)) - 2.0 / (1.0 + libm::log2(ROWS.into()))).abs() < 1e-6);
    assert_eq!(consistency.merit(&Subset::full(2)), 1.0);
}

#[test]
fn shared_scores_are_those_of_a_wrapper_on_its_own() {
    let random = &mut JavaRandom::new(3);
    let data = random_table(random);
    let subsets = [(); 10].map(|()| random_subset(random));
    for metric in [Metric::Accuracy, Metric::Auc, Metric::Rmse, Metric::F1] {
        for folds in [3, 5] {
            let merits = |name: &str| wrapper(name, &data, folds, metric).merits(&subsets.each_ref());
            assert_eq!(merits("shared"), merits(&format!("{metric:?} {folds}")));
        }
    }
}

/// Gives each subset an arbitrary merit, and remembers it.
#[derive(Default)]
struct Recorder(Mutex<HashSet<Subset>>);

impl Evaluator for Recorder {
    fn columns(&self) -> usize {
        140
    }

    fn merit(&self, subset: &Subset) -> f64 {
        self.0.lock().unwrap().insert(subset.clone());
        (subset.iter().fold(1, |sum, column| sum * 31 % 1009 + column) % 200) as f64
    }

    fn cost(&self) -> usize {
        1
    }
}

fn searches() -> Vec<Search> {
    let searches = json!([
        {"best_first": {"direction": "both"}}, {"best_first": {"direction": "backward"}}, {"greedy": {}},
        {"linear_forward": {"floating": true, "k": 9}}, {"genetic": {}}, {"pso": {}}, {"enora": {}}, {"nsga2": {}},
    ]);
    serde_json::from_value(searches).unwrap()
}

#[test]
fn evaluations_and_the_front_cover_the_subsets_asked_for() {
    for search in searches() {
        let recorder = Recorder::default();
        let outcome = search.run_one(0, &recorder, 1, &Progress::default()).unwrap();
        let asked = recorder.0.lock().unwrap().clone();
        let effort = Effort { subsets: asked.len(), columns: asked.iter().map(Subset::len).sum() };
        assert_eq!(outcome.effort, effort, "{search:?}");
        for subset in asked {
            let mut no_larger = outcome.front.members().iter().filter(|member| member.subset.len() <= subset.len());
            assert!(no_larger.any(|member| member.merit >= recorder.merit(&subset)), "{search:?}");
        }
    }
}

#[test]
fn a_cancelled_search_stops_after_one_round() {
    let cancel = Cancel::default();
    cancel.cancel();
    for search in searches() {
        let recorder = Recorder::default();
        assert_eq!(search.run_all(&[], &recorder, 1, &Progress::new(cancel.clone())), Err(Cancelled));
        assert!(recorder.0.lock().unwrap().len() <= 141, "{search:?}");
    }
}

#[test]
#[ignore = "needs the reference answers"]
fn subset_merits_match_on_every_table() {
    let mut misses = Vec::new();
    for table in TABLES {
        let NamedDataset { data, columns, .. } = load(&reference(&format!("reference/weka/data/{table}.arff")), None);
        let [cfs, consistency] = filters(&data);
        let wrapper = |folds, metric| Box::new(wrapper(table, &data, folds, metric));
        let evaluators: [(_, Box<dyn Evaluator>); _] = [
            ("/cfs", cfs),
            ("/consistency", consistency),
            ("/wrapper_default", wrapper(5, Metric::Accuracy)),
            ("/wrapper_loo/accuracy", wrapper(data.rows(), Metric::Accuracy)),
            ("/wrapper_loo/rmse", wrapper(data.rows(), Metric::Rmse)),
            ("/wrapper_loo/weighted_auc", wrapper(data.rows(), Metric::Auc)),
        ];
        for record in reference_json(&format!("reference/weka/answers/{table}.json"))["subsets"].as_array().unwrap() {
            let position = |name: &Value| columns.iter().position(|column| name == column).unwrap() as u32;
            let subset = Subset::of(columns.len(), record["columns"].as_array().unwrap().iter().map(position));
            for (key, evaluator) in &evaluators {
                let Some(expected) = record.pointer(key).and_then(Value::as_f64) else { continue };
                let found = evaluator.merit(&subset);
                if (found - expected).abs() > tolerance(table, key) || found.is_nan() {
                    misses.push(format!("{table}{key} of {} columns: {found}, not {expected}", subset.len()));
                }
            }
        }
    }
    assert_none(misses);
}
