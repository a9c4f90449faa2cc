//! Agglomerative clustering by the updates of Lance and Williams (1967), keeping each cluster's nearest neighbour as
//! in Müllner's generic algorithm (2011). Clusters are numbered as SciPy numbers them.

/// How far apart two clusters are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Linkage {
    /// The mean distance between their members.
    #[default]
    Average,
    /// The distance between their nearest members.
    Single,
    /// The distance between their farthest members.
    Complete,
    /// Ward's growth in variance, which presumes Euclidean distances.
    Ward,
}

/// Of n leaves, numbered from 0, merge i makes cluster n + i.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Merge {
    /// The lower number first.
    pub parts: [usize; 2],
    pub height: f64,
    pub size: usize,
}

impl Linkage {
    /// The distance from a third cluster to the union of two that are `apart`.
    fn update(self, [to_a, to_b]: [f64; 2], apart: f64, [a, b, third]: [f64; 3]) -> f64 {
        match self {
            Self::Single => to_a.min(to_b),
            Self::Complete => to_a.max(to_b),
            // Rounding must not break a tie.
            Self::Average if to_a == to_b => to_a,
            Self::Average => (a * to_a + b * to_b) / (a + b),
            Self::Ward => {
                let squares = (a + third) * to_a * to_a + (b + third) * to_b * to_b - third * apart * apart;
                (squares / (a + b + third)).sqrt()
            }
        }
    }
}

/// `distances` is square and symmetric. Among equal distances, the pair with the lowest numbers merges first.
pub fn cluster(mut distances: Vec<Vec<f64>>, linkage: Linkage) -> Vec<Merge> {
    let leaves = distances.len();
    let (mut numbers, mut sizes): (Vec<usize>, _) = ((0..leaves).collect(), vec![1; leaves]);
    // Rows of the matrix, in the order of their clusters' numbers. A union takes over the row of one of its parts.
    let mut active = numbers.clone();
    // For each row, a lower bound on the distance to a later cluster, and that cluster if the bound is known to be met.
    let mut nearest: Vec<(f64, Option<usize>)> = vec![(f64::NEG_INFINITY, None); leaves];
    let mut merges = Vec::new();
    while active.len() > 1 {
        let at = first_least(0..active.len() - 1, |at| nearest[active[at]].0);
        let a = active[at];
        let (height, Some(b)) = nearest[a] else {
            let b = first_least(active[at + 1..].iter().copied(), |b| distances[a][b]);
            nearest[a] = (distances[a][b], Some(b));
            continue;
        };
        active.retain(|&row| row != a && row != b);
        for &third in &active {
            let weights = [a, b, third].map(|row| sizes[row] as f64);
            let distance = linkage.update([distances[a][third], distances[b][third]], height, weights);
            (distances[a][third], distances[third][a]) = (distance, distance);
            match nearest[third] {
                (bound, _) if distance < bound => nearest[third] = (distance, Some(a)),
                (_, Some(row)) if row == a || row == b => nearest[third].1 = None,
                _ => {}
            }
        }
        sizes[a] += sizes[b];
        merges.push(Merge { parts: [numbers[a], numbers[b]], height, size: sizes[a] });
        (numbers[a], nearest[a]) = (leaves + merges.len() - 1, (f64::INFINITY, None));
        active.push(a);
    }
    merges
}

fn first_least(items: impl Iterator<Item = usize>, value: impl Fn(usize) -> f64) -> usize {
    items.min_by(|&a, &b| value(a).total_cmp(&value(b))).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::methods::random::JavaRandom;

    /// Single and complete linkage from their definitions.
    fn plain(distances: &[Vec<f64>], pick: fn(f64, f64) -> f64) -> Vec<Merge> {
        let mut clusters: Vec<(usize, Vec<usize>)> = (0..distances.len()).map(|leaf| (leaf, vec![leaf])).collect();
        let mut merges = Vec::new();
        while clusters.len() > 1 {
            let between = |(a, b): (usize, usize)| {
                let (a, b) = (&clusters[a].1, &clusters[b].1);
                a.iter().flat_map(|&x| b.iter().map(move |&y| distances[x][y])).reduce(pick).unwrap()
            };
            let pairs = (0..clusters.len()).flat_map(|a| (a + 1..clusters.len()).map(move |b| (a, b)));
            let (a, b) = pairs.min_by(|&x, &y| between(x).total_cmp(&between(y))).unwrap();
            let height = between((a, b));
            let (second, first) = (clusters.remove(b), clusters.remove(a));
            clusters.push((distances.len() + merges.len(), [&first.1[..], &second.1].concat()));
            merges.push(Merge { parts: [first.0, second.0], height, size: first.1.len() + second.1.len() });
        }
        merges
    }

    #[test]
    fn ties_merge_the_lowest_numbers_first() {
        let mut random = JavaRandom::new(1);
        for leaves in (0..200).map(|case| case % 12) {
            let draws: Vec<f64> = (0..leaves * leaves).map(|_| random.below(4) as f64).collect();
            let row = |a: usize| (0..leaves).map(|b| draws[a.min(b) * leaves + a.max(b)]).collect();
            let distances: Vec<Vec<f64>> = (0..leaves).map(row).collect();
            assert_eq!(cluster(distances.clone(), Linkage::Single), plain(&distances, f64::min));
            assert_eq!(cluster(distances.clone(), Linkage::Complete), plain(&distances, f64::max));
        }
    }
}
