//! Nogueira, Sechidis and Brown, "On the Stability of Feature Selection Algorithms" (JMLR 18, 2018).

/// 1 when all selections agree, about 0 when they are as alike as random ones of their size. `counts` tells how many
/// of the `selections` chose each candidate. NaN for one selection, or if all chose nothing or everything.
pub fn nogueira(counts: &[usize], selections: usize) -> f64 {
    let (m, d) = (selections as f64, counts.len() as f64);
    let chosen = counts.iter().sum::<usize>() as f64 / (m * d);
    let variance = |&count: &usize| count as f64 * (m - count as f64) / (m * (m - 1.0));
    1.0 - counts.iter().map(variance).sum::<f64>() / d / (chosen * (1.0 - chosen))
}
