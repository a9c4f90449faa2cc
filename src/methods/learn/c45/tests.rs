use super::*;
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

#[test]
fn large_nodes_grow_as_small_ones_do() {
    for seed in 0..150 {
        let data = samples::table(seed, 400);
        let rules = |frame_rows| large::fit(&settings(seed), &data, &all_rows(&data), frame_rows).rules();
        assert_eq!(rules(seed as usize % 40), rules(400), "seed {seed}");
    }
}

#[test]
fn grows_the_trees_of_the_plain_algorithm() {
    for seed in 0..300 {
        let data = samples::table(seed, 150);
        let rules = settings(seed).fit(&data, &all_rows(&data), 0).rules().unwrap();
        let expected = oracle::rules(&settings(seed), &data);
        assert_eq!(rules.len(), expected.len(), "seed {seed}");
        for (rule, expected) in rules.iter().zip(&expected) {
            assert_eq!((&rule.tests, rule.class), (&expected.tests, expected.class), "seed {seed}");
            assert!(rule.weights.iter().zip(&expected.weights).all(|(a, b)| (a - b).abs() < 1e-9), "seed {seed}");
        }
    }
}
