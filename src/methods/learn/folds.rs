//! Stratified folds, drawn as WEKA draws them.

use crate::methods::random::JavaRandom;

/// Row numbers to learn from, in the order that the learner sees them, and row numbers to predict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fold {
    pub train: Vec<u32>,
    pub test: Vec<u32>,
}

/// One cross-validation of `rows` in `count` folds, from 2 to the number of rows.
/// Calling it again with the same generator gives the next repetition.
pub fn stratified(labels: &[u32], rows: &[u32], count: usize, random: &mut JavaRandom) -> Vec<Fold> {
    let tests = deal(labels, rows, count, random);
    (0..count)
        .map(|fold| {
            let mut train = [tests[..fold].concat(), tests[fold + 1..].concat()].concat();
            random.shuffle(&mut train);
            Fold { train, test: tests[fold].clone() }
        })
        .collect()
}

/// Only the test rows of [`stratified`]: shuffle, group by class, and deal like cards.
pub fn deal(labels: &[u32], rows: &[u32], count: usize, random: &mut JavaRandom) -> Vec<Vec<u32>> {
    let mut rows = rows.to_vec();
    random.shuffle(&mut rows);
    let mut end = 0;
    while end < rows.len() {
        let class = labels[rows[end] as usize];
        end += 1;
        let ungrouped = end..rows.len();
        for next in ungrouped {
            if labels[rows[next] as usize] == class {
                rows.swap(end, next);
                end += 1;
            }
        }
    }
    (0..count).map(|fold| rows.iter().skip(fold).step_by(count).copied().collect()).collect()
}
