use super::*;
use crate::methods::data::Feature;
use crate::methods::learn::Rule;
use crate::methods::learn::trees::samples::{self, all_rows};

/// The defaults for half the seeds, and other settings for the rest.
fn settings(seed: u64) -> C45 {
    let on = |bit: u64| seed % 2 == 1 && crate::methods::random::mix(seed, bit).is_multiple_of(3);
    C45 {
        confidence: Confidence(if on(0) { 0.1 } else { 0.25 }),
        min_leaf: Count::new(if on(1) { 1 } else { 2 + 3 * u32::from(on(2)) }),
        unpruned: on(3),
        subtree_raising: !on(4),
        collapse: !on(5),
        mdl_correction: !on(6),
        laplace: on(7),
    }
}

#[test]
fn validates_as_it_fits() {
    for seed in 0..150 {
        samples::assert_validates_as_it_fits(settings(seed), samples::table(seed, 300), seed);
    }
}

#[track_caller]
fn assert_same_tree(rules: &[Rule], expected: &[Rule], seed: u64) {
    assert_eq!(rules.len(), expected.len(), "seed {seed}");
    for (rule, expected) in rules.iter().zip(expected) {
        assert_eq!((&rule.tests, rule.class), (&expected.tests, expected.class), "seed {seed}");
        assert!(rule.weights.iter().zip(&expected.weights).all(|(a, b)| (a - b).abs() < 1e-9), "seed {seed}");
    }
}

fn rules(seed: u64, data: &Dataset, frame_rows: Option<usize>, vectors: Vectors) -> Vec<Rule> {
    large::fit(&settings(seed), data, &all_rows(data), frame_rows, vectors).rules().unwrap()
}

#[test]
fn grows_the_trees_of_the_plain_algorithm() {
    for seed in 0..300 {
        let data = samples::table(seed, 150);
        assert_same_tree(&rules(seed, &data, None, Vectors::chosen()), &oracle::rules(&settings(seed), &data), seed);
    }
}

#[test]
fn large_nodes_grow_as_small_ones_do() {
    for seed in 0..150 {
        let data = samples::table(seed, if seed % 25 == 0 { 3000 } else { 400 });
        let [large, small] = [Some(seed as usize % 40), None].map(|most| rules(seed, &data, most, Vectors::chosen()));
        assert_same_tree(&large, &small, seed);
    }
}

#[test]
fn every_vector_width_gives_the_same_bits() {
    for seed in 0..60 {
        let data = samples::table(seed, 300);
        let all: Vec<_> = Vectors::available().into_iter().map(|vectors| rules(seed, &data, None, vectors)).collect();
        assert!(all.iter().all(|rules| *rules == all[0]), "seed {seed}");
    }
}

#[test]
fn a_very_deep_tree_fits_a_small_stack() {
    // Alternating runs of one class, each of which takes a split of its own.
    const RUN: u32 = 4;
    let rows: Vec<u32> = (0..1000).collect();
    let features = vec![Feature::Numeric(rows.iter().map(|&row| f64::from(row)).collect())];
    // Classes that never occur lower the least weight of a branch to `min_leaf`.
    let data = Dataset { features, labels: rows.iter().map(|row| row / RUN % 2).collect(), classes: 100 };
    let settings = C45 { mdl_correction: false, unpruned: true, ..C45::default() };
    let deepest = samples::on_a_small_stack(|| {
        let model = settings.fit(&data, &rows, 0);
        assert_eq!(model.predict(&data, &[500])[1], 1.0);
        model.rules().unwrap().iter().map(|rule| rule.tests.len()).max()
    });
    assert!(deepest > Some(200), "{deepest:?}");
}
