//! The vector code against a plain implementation, on random tables.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::cache::Cache;
use super::smo::Solver;
use super::*;
use crate::methods::data::{Feature, MISSING};
use crate::methods::fill;
use crate::methods::random::JavaRandom;

/// Columns of every sort, loosely tied to the class, with some gaps.
fn table(rows: usize, columns: usize, classes: usize, seed: u64) -> Dataset {
    let mut random = JavaRandom::new(seed);
    let labels: Vec<u32> = (0..rows).map(|_| random.below(classes) as u32).collect();
    let column = |_| {
        let (levels, gaps) = ([0, 0, 0, 0, 2, 2, 3, 5, 30, 32, 40][random.below(11)], random.below(3) == 0);
        let draws = labels.iter().map(|&label| {
            let value = (random.unit() + f64::from(label) / classes as f64) / 2.0;
            (!gaps || random.below(8) > 0).then_some(value)
        });
        match levels {
            2.. => {
                let code = |draw: Option<f64>| draw.map_or(MISSING, |value| (value * levels as f64) as u32);
                Feature::Nominal { codes: draws.map(code).collect(), levels }
            }
            _ => Feature::Numeric(draws.map(|draw| draw.map_or(f64::NAN, |value| 3.0 * value - 1.0)).collect()),
        }
    };
    let features = (0..columns).map(column).collect();
    Dataset { features, labels: labels.into(), classes }
}

fn svm(settings: serde_json::Value) -> Svm {
    serde_json::from_value(settings).unwrap()
}

fn any_svm() -> impl Strategy<Value = Svm> {
    let kernels = prop::sample::select(&["rbf", "rbf", "linear", "polynomial", "sigmoid"]);
    (kernels, prop::sample::select(&[0.3, 1.0, 8.0]), any::<bool>())
        .prop_map(|(kernel, c, scale)| svm(json!({"kernel": kernel, "c": c, "scale": scale, "coef0": 0.25})))
}

/// Every row with its gaps filled, its numbers scaled and its categories spelled out as indicators.
fn expand(data: &Dataset, train: &[u32], scale: bool) -> Vec<Vec<f64>> {
    let expand_cell = |feature: &Feature, row: usize| match feature {
        Feature::Numeric(values) => {
            let value = if values[row].is_nan() { fill::mean(values, train) } else { values[row] };
            let known = fill::known(values, train);
            let (low, high) = (known.clone().fold(f64::MAX, f64::min), known.fold(f64::MIN, f64::max));
            vec![if scale { if high > low { (value - low) / (high - low) } else { 0.0 } } else { value }]
        }
        Feature::Nominal { codes, levels } => {
            let code = if codes[row] == MISSING { fill::mode(codes, *levels, train) } else { codes[row] };
            let indicators = (0..*levels as u32).map(|level| f64::from(u8::from(level == code)));
            if *levels <= 2 { vec![f64::from(code)] } else { indicators.collect() }
        }
    };
    (0..data.rows()).map(|row| data.features.iter().flat_map(|feature| expand_cell(feature, row)).collect()).collect()
}

fn plain_kernel(kernel: &Kernel, x: &[f64], y: &[f64]) -> f64 {
    let dot: f64 = x.iter().zip(y).map(|(x, y)| x * y).sum();
    match kernel.shape {
        Shape::Rbf => libm::exp(-kernel.gamma * x.iter().zip(y).map(|(x, y)| (x - y) * (x - y)).sum::<f64>()),
        Shape::Linear => dot,
        Shape::Polynomial => libm::pow(kernel.gamma * dot + kernel.coef0, kernel.degree.into()),
        Shape::Sigmoid => libm::tanh(kernel.gamma * dot + kernel.coef0),
    }
}

/// SMO as the paper gives it, without shrinking. Returns the weights, the bias and the number of steps.
fn plain_smo(k: &[Vec<f64>], y: &[f64], Limits { c, tolerance }: Limits) -> (Vec<f64>, f64, usize) {
    let (mut w, mut slopes, mut steps) = (vec![0.0; y.len()], y.to_vec(), 0);
    let (floor, ceiling) = (|t: usize| (c * y[t]).min(0.0), |t: usize| (c * y[t]).max(0.0));
    let cached = |i: usize, j: usize| f64::from(k[i][j] as f32);
    loop {
        let (rising, falling) =
            ((0..y.len()).filter(|&t| w[t] < ceiling(t)), (0..y.len()).filter(|&t| w[t] > floor(t)));
        let i = rising.clone().max_by(|&a, &b| slopes[a].total_cmp(&slopes[b])).unwrap();
        let lowest = falling.clone().map(|t| slopes[t]).fold(f64::MAX, f64::min);
        if slopes[i] - lowest < tolerance {
            let free: Vec<f64> = rising.filter(|&t| w[t] > floor(t)).map(|t| slopes[t]).collect();
            let mean = free.iter().sum::<f64>() / free.len() as f64;
            return (w, if free.is_empty() { (slopes[i] + lowest) / 2.0 } else { mean }, steps);
        }
        let curvature = |j: usize| (k[i][i] + k[j][j] - 2.0 * cached(i, j)).max(1e-12);
        let gain = |j: usize| (slopes[i] - slopes[j]) * (slopes[i] - slopes[j]) / curvature(j);
        let j = falling.filter(|&j| slopes[j] < slopes[i]).max_by(|&a, &b| gain(a).total_cmp(&gain(b))).unwrap();
        let (change, sum) = ((slopes[i] - slopes[j]) / curvature(j), w[i] + w[j]);
        let (mut up, mut down) = (w[i] + change, w[j] - change);
        if sum > ceiling(i) + floor(j) {
            if up > ceiling(i) {
                (up, down) = (ceiling(i), sum - ceiling(i));
            }
        } else if down < floor(j) {
            (up, down) = (sum - floor(j), floor(j));
        }
        (0..y.len()).for_each(|t| slopes[t] -= cached(i, t) * (up - w[i]) + cached(j, t) * (down - w[j]));
        (w[i], w[j], steps) = (up, down, steps + 1);
    }
}

/// The kernel, the rows by class and their points, if there is anything to learn.
fn inputs(svm: &Svm, data: &Dataset, train: &[u32]) -> Option<(Kernel, Groups, Vec<Coding>)> {
    let groups = Groups::new(&data.labels, data.classes, train);
    let codings: Vec<Coding> = data.features.iter().map(|feature| Coding::fit(feature, train, svm.scale)).collect();
    Some((svm.kernel_for(&codings, &groups)?, groups, codings))
}

fn solution(solver: &Solver) -> (Vec<(u32, f64)>, f64) {
    let mut support = Vec::new();
    solver.support(|row, weight| support.push((row, weight)));
    (support, solver.bias())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn decisions_equal_the_plain_solver(
        svm in any_svm(), rows in 12..70usize, columns in 1..7usize, classes in 2..5usize, seed: u64
    ) {
        let (data, train) = (table(rows, columns, classes, seed), (8..rows as u32).collect::<Vec<_>>());
        let Some((kernel, groups, codings)) = inputs(&svm, &data, &train) else { return Ok(()) };
        let machine = Machine::train(&kernel, &encode(&data, &codings, &groups.rows), &groups.spans, svm.limits());
        let (test, mut scratch) = (encode(&data, &codings, &[0, 1, 2, 3, 4, 5, 6, 7]), Vec::new());
        let x = expand(&data, &train, svm.scale);

        for (pair, found) in machine::pairs(groups.classes.len()).zip(machine.decide(test.block(0), &mut scratch)) {
            let of_class = |class: usize| groups.spans[class].clone().map(|at| &x[groups.rows[at as usize] as usize]);
            let members = of_class(pair.0).map(|x| (x, 1.0)).chain(of_class(pair.1).map(|x| (x, -1.0)));
            let (members, y): (Vec<_>, Vec<_>) = members.unzip();
            let against = |x: &Vec<f64>| members.iter().map(|other| plain_kernel(&kernel, x, other)).collect::<Vec<_>>();
            let (w, bias, steps) = plain_smo(&members.iter().map(|x| against(x)).collect::<Vec<_>>(), &y, svm.limits());
            // Once shrinking starts, the paths may part, and end anywhere within the solver's tolerance.
            let allowed = if steps < y.len() { 1e-9 } else { 0.02 };
            for (x, found) in x.iter().zip(found.0) {
                let plain = against(x).iter().zip(&w).map(|(k, w)| k * w).sum::<f64>() + bias;
                prop_assert!((found - plain).abs() < allowed, "{found} against {plain} after {steps} steps");
            }
        }
    }

    #[test]
    fn the_validator_equals_fitting_each_fold(
        svm in any_svm(), rows in 4..60usize, classes in 1..8usize, count in 2..5usize, subsets: [u8; 2], seed: u64
    ) {
        let (data, all) = (Arc::new(table(rows, 8, classes, seed)), (0..rows as u32).collect::<Vec<_>>());
        let folds: Arc<[Fold]> = folds::stratified(&data.labels, &all, count, &mut JavaRandom::new(seed)).into();
        let quick = svm.prepare(data.clone(), folds.clone(), 1);
        let plain = Refit { learner: svm, data, folds, seed: 1 };
        for subset in subsets.into_iter().chain([0]) {
            let columns: Vec<u32> = lanes::ones(subset.into()).map(|column| column as u32).collect();
            let (mut found, mut expected) = (vec![0.5; rows * classes], vec![0.5; rows * classes]);
            quick.predict(&columns, &mut found);
            plain.predict(&columns, &mut expected);
            prop_assert_eq!(found, expected);
        }
    }
}

/// These take many rounds of shrinking, with smaller solvers inside.
#[test]
fn hard_problems_end_at_an_optimum_and_a_tiny_cache_changes_no_bit() {
    for (settings, seed) in [(json!({"c": 300, "gamma": 2}), 1), (json!({"kernel": "linear", "c": 30}), 2)] {
        let (svm, data, train) = (svm(settings), table(400, 5, 2, seed), (0..400).collect::<Vec<_>>());
        let (kernel, groups, codings) = inputs(&svm, &data, &train).unwrap();
        let (points, mut gram) = (encode(&data, &codings, &groups.rows), Gram::default());
        gram.compute(&kernel, &points);
        let [mut whole, mut cached] = [Solver::default(), Solver::default()];
        for solver in [&mut whole, &mut cached] {
            solver.reset([groups.spans[0].clone(), groups.spans[1].clone()], svm.limits());
        }
        smo::solve(&mut [Some((&mut whole, &gram))]);
        smo::solve(&mut [Some((&mut cached, Cache::new(&kernel, &points, 0)))]);
        let (support, bias) = solution(&whole);
        assert_eq!(solution(&cached), (support.clone(), bias));

        assert!(support.iter().map(|(_, weight)| weight).sum::<f64>().abs() < 1e-8);
        for row in 0..400 {
            let values = gram::Rows::row(&&gram, row).to_vec();
            let decision = support.iter().map(|&(other, w)| f64::from(values[other as usize]) * w).sum::<f64>() + bias;
            let margin = if groups.spans[0].contains(&row) { decision } else { -decision };
            let alpha = support.iter().find(|(other, _)| *other == row).map_or(0.0, |(_, weight)| weight.abs());
            assert!(alpha == svm.limits().c || margin > 0.999, "row {row} could rise: {alpha}, {margin}");
            assert!(alpha == 0.0 || margin < 1.001, "row {row} could fall: {alpha}, {margin}");
        }
    }
}

/// Tiny pairs often reach their optimum on the very step at which shrinking is due.
#[test]
fn shrinking_at_the_optimum_leaves_a_row_to_choose() {
    let (svm, rows) = (svm(json!({"c": 8, "scale": false})), (0..14).collect::<Vec<_>>());
    for seed in 0..150 {
        let data = table(14, 1, 7, seed);
        assert_eq!(svm.fit(&data, &rows[3..], 1).predict(&data, &rows).iter().sum::<f64>(), 14.0);
    }
}

#[test]
fn powers_of_two_are_accurate_down_to_the_smallest_numbers() {
    for step in 0..11_000 {
        let x = -0.100_3 * f64::from(step);
        let found = fearless_simd::dispatch!(crate::methods::vectors::level(), simd => {
            let mut values = [lanes::Lanes([x; LANES]).load(simd)];
            lanes::exp2(simd, &mut values, -1100.0);
            values[0][0]
        });
        assert!((found - libm::exp2(x)).abs() <= 4e-14 * found + 5e-324, "2^{x}: {found}");
    }
}

#[test]
fn extreme_values_give_a_class() {
    let values = [f64::MAX, f64::MIN, 0.0, 1e-320, 1e200, -1e200, 1.0, f64::NAN];
    let features = vec![Feature::Numeric(values.into_iter().collect()); 2];
    let (data, rows) =
        (Dataset { features, labels: vec![0, 1, 0, 1, 0, 1, 0, 1].into(), classes: 2 }, [0, 1, 2, 3, 4, 5, 6, 7]);
    for kernel in ["rbf", "linear", "polynomial", "sigmoid"] {
        for (scale, probability) in [(true, false), (false, false), (true, true)] {
            let svm = svm(json!({"kernel": kernel, "scale": scale, "probability": probability}));
            let probabilities = svm.fit(&data, &rows[2..], 1).predict(&data, &rows);
            assert!(probabilities.chunks(2).all(|row| (row[0] + row[1] - 1.0).abs() < 1e-9), "{svm:?}");
        }
    }
}
