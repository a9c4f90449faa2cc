use super::*;
use crate::methods::data::Feature;
use crate::methods::learn::trees::samples;
use crate::methods::random::JavaRandom;

fn settings(seed: u64) -> Forest {
    let sometimes = |every: u64, count| seed.is_multiple_of(every).then(|| Count::new(count));
    let min_leaf = sometimes(7, 4).unwrap_or(Count::new(1));
    Forest { trees: Count::new(3), columns_per_split: sometimes(3, 2), max_depth: sometimes(5, 3), min_leaf }
}

#[test]
fn validates_as_it_fits() {
    for seed in 0..100 {
        samples::assert_validates_as_it_fits(settings(seed), samples::table(seed, 300), seed);
    }
}

#[test]
fn every_vector_width_gives_the_same_bits() {
    for seed in 0..60 {
        // Every tenth table may be large enough for bins.
        let data = samples::table(seed, if seed % 10 == 1 { 6000 } else { 300 });
        let rows = samples::all_rows(&data);
        let predict = |vectors| model::fit(&settings(seed), &data, &rows, seed, vectors).predict(&data, &rows);
        let all: Vec<Vec<f64>> = Vectors::available().into_iter().map(predict).collect();
        assert!(all.iter().all(|probabilities| *probabilities == all[0]), "seed {seed}");
        assert!(all[0].chunks(data.classes).all(|row| (row.iter().sum::<f64>() - 1.0).abs() < 1e-9), "seed {seed}");
    }
}

#[test]
fn a_very_deep_tree_fits_a_small_stack() {
    // Each column sets one row apart from all the others.
    let rows: Vec<u32> = (0..300).collect();
    let column = |own| Feature::Nominal { codes: rows.iter().map(|&row| u32::from(row == own)).collect(), levels: 2 };
    let data = Dataset {
        features: (0..300).map(column).collect(),
        labels: rows.iter().map(|row| row % 2).collect(),
        classes: 2,
    };
    let forest = Forest { trees: Count::new(1), ..Forest::default() };
    let probabilities = samples::on_a_small_stack(|| forest.fit(&data, &rows, 1).predict(&data, &rows));
    assert!(probabilities.iter().all(|&probability| probability == 0.0 || probability == 1.0));
}

#[test]
fn bins_find_a_planted_rule_in_every_kind_of_column() {
    let (random, rows) = (&mut JavaRandom::new(1), (0..4000).collect::<Vec<u32>>());
    let xs: Vec<f64> = rows.iter().map(|_| libm::exp(30.0 * random.unit())).collect();
    let codes: Vec<u32> = rows.iter().map(|_| random.below(40) as u32).collect();
    let labels = xs.iter().zip(&codes).map(|(&x, code)| u32::from(x > 1e4) + u32::from(code % 3 == 0)).collect();
    let gappy = xs.iter().map(|&x| if random.unit() < 0.3 { f64::NAN } else { x }).collect();
    let features = vec![
        Feature::Numeric(xs.into()),
        Feature::Numeric(gappy),
        Feature::Nominal { codes: codes.into(), levels: 40 },
    ];
    let (data, (train, test)) = (Dataset { features, labels, classes: 3 }, rows.split_at(3000));
    let probabilities = Forest { trees: Count::new(10), ..Forest::default() }.fit(&data, train, 1).predict(&data, test);
    let right =
        probabilities.chunks(3).zip(test).filter(|&(row, &number)| row[data.labels[number as usize] as usize] > 0.5);
    assert!(right.count() > 980);
}

#[test]
fn settings_limit_the_trees() {
    let rows: Vec<u32> = (0..200).collect();
    let features = vec![Feature::Numeric(rows.iter().map(|&row| f64::from(row)).collect())];
    let data = Dataset { features, labels: rows.iter().map(|row| row / 50).collect(), classes: 4 };
    let size = |forest: Forest| Forest { trees: Count::new(1), ..forest }.fit(&data, &rows, 1).size();
    let (split, pure, mixed) = (21, 5, |classes: u64| 5 + 8 * classes);
    assert_eq!(size(Forest::default()), 3 * split + 4 * pure);
    assert_eq!(size(Forest { max_depth: Some(Count::new(1)), ..Forest::default() }), split + 2 * mixed(2));
    assert_eq!(size(Forest { min_leaf: Count::new(101), ..Forest::default() }), mixed(4));
}
