//! Seeded tables for tests, awkward ones among them.

use std::sync::Arc;

use crate::methods::data::{Dataset, Feature, MISSING};
use crate::methods::learn::refit::Refit;
use crate::methods::learn::{Fold, Learner, Validator, folds};
use crate::methods::random::{JavaRandom, mix};

/// Up to `most` rows, with every kind of column, some of which tell the class. Half the tables have gaps.
pub fn table(seed: u64, most: usize) -> Dataset {
    let random = &mut JavaRandom::new(mix(seed, 0));
    let (rows, classes) = (2 + random.below(most - 1), [1, 2, 2, 2, 3, 3, 5, 19][random.below(8)]);
    let (gaps, unlabelled) = (random.below(2) == 0, [0.0, 0.0, 0.0, 0.1][random.below(4)]);
    let truth: Vec<usize> = (0..rows).map(|_| random.below(classes)).collect();
    let features = (0..random.below(9)).map(|_| column(&truth, classes, gaps, random)).collect();
    let labels = truth.iter().map(|&class| if random.unit() < unlabelled { MISSING } else { class as u32 }).collect();
    Dataset { features, labels, classes }
}

fn column(truth: &[usize], classes: usize, gaps: bool, random: &mut JavaRandom) -> Feature {
    let missing = if gaps { [0.0, 0.02, 0.1, 0.1, 0.4, 1.0][random.below(6)] } else { 0.0 };
    let (signal, kind, shift) = (0.7 * random.unit(), random.below(11), random.below(classes));
    let mut draw = |class: usize| {
        let value = signal * ((class + shift) % classes) as f64 / classes as f64 + (1.0 - signal) * random.unit();
        if random.unit() < missing { f64::NAN } else { value }
    };
    let values = truth.iter().map(|&class| draw(class));
    let numeric = |scale: f64, steps: f64| move |value: f64| (value * steps).floor() / steps * scale;
    match kind {
        0..=2 => Feature::Numeric(values.map(|value| value - 0.5).collect()),
        3 => Feature::Numeric(values.map(numeric(1.0, 6.0)).collect()),
        4 => Feature::Numeric(values.map(numeric(1e-7, 50.0)).collect()),
        // On the edge of a tiny range, with many values closer than the gap.
        5 => Feature::Numeric(values.map(|value| value * value * value * 0.0112).collect()),
        6 => Feature::Numeric(values.map(numeric(0.0, 1.0)).collect()),
        _ => {
            let levels = [2, 3, 7, truth.len()][kind - 7];
            let code = |value: f64| if value.is_nan() { MISSING } else { (value * levels as f64) as u32 };
            Feature::Nominal { codes: values.map(code).collect(), levels: levels + shift % 2 }
        }
    }
}

pub fn all_rows(data: &Dataset) -> Vec<u32> {
    (0..data.rows() as u32).collect()
}

/// Asserts that the learner's validator gives the bits of plain fits, on overlapping subsets in turn.
pub fn assert_validates_as_it_fits(learner: impl Learner + Clone, data: Dataset, seed: u64) {
    let (random, rows) = (&mut JavaRandom::new(mix(seed, 1)), all_rows(&data));
    let count = if rows.len() < 30 { rows.len() } else { 3 };
    let folds: Arc<[Fold]> = folds::stratified(&data.labels, &rows, count, random).into();
    let data = Arc::new(data);
    let quick = learner.prepare(data.clone(), folds.clone(), seed);
    let plain = Refit { learner, data: data.clone(), folds, seed };
    let predict = |validator: &dyn Validator, columns: &[u32]| {
        let mut probabilities = vec![f64::NAN; data.rows() * data.classes];
        validator.predict(columns, &mut probabilities);
        probabilities
    };
    for round in 0..4 {
        let columns: Vec<u32> = (0..data.features.len() as u32).filter(|_| round == 1 || random.below(3) > 0).collect();
        let expected = predict(&plain, &columns);
        assert!(expected.chunks(data.classes).all(|row| (row.iter().sum::<f64>() - 1.0).abs() < 1e-5), "seed {seed}");
        assert!(predict(&*quick, &columns) == expected, "seed {seed}, columns {columns:?}");
        if round == 3 {
            let elsewhere = std::thread::scope(|scope| scope.spawn(|| predict(&*quick, &columns)).join().unwrap());
            assert!(elsewhere == expected, "seed {seed}, on another thread");
        }
    }
}

/// Runs `work`, and all that it does in parallel, with little more stack than one level of an unoptimised build takes.
pub fn on_a_small_stack<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(768 << 10).build().unwrap().install(work)
}
