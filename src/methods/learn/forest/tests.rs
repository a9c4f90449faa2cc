use super::*;
use crate::methods::learn::trees::samples;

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
