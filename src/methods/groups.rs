//! Folds that keep each group's rows together.

use super::random::JavaRandom;

/// The rows of each group that has any, in order of first appearance. A missing group is one more group.
pub fn members(groups: &[u32], rows: impl IntoIterator<Item = u32>) -> Vec<Vec<u32>> {
    let mut position = rustc_hash::FxHashMap::default();
    let mut members: Vec<Vec<u32>> = Vec::new();
    for row in rows {
        let at = *position.entry(groups[row as usize]).or_insert(members.len());
        members.resize_with(members.len().max(at + 1), Vec::new);
        members[at].push(row);
    }
    members
}

/// The test rows of `count` folds, at most one for each group.
///
/// Groups go in falling order of size, equal ones in random order. Each joins the fold that has the smallest share of
/// its classes so far, which is the greedy step that keeps the squared shares of each class most even.
pub fn deal(members: &[Vec<u32>], labels: &[u32], count: usize, random: &mut JavaRandom) -> Vec<Vec<u32>> {
    let classes = members.iter().flatten().map(|&row| labels[row as usize].wrapping_add(1)).max().unwrap_or(0) as usize;
    // Unlabelled rows are class 0 here.
    let class = |row: &u32| labels[*row as usize].wrapping_add(1) as usize;
    let mut totals = vec![0.0; classes + 1];
    members.iter().flatten().for_each(|row| totals[class(row)] += 1.0);

    let mut order: Vec<&Vec<u32>> = members.iter().collect();
    random.shuffle(&mut order);
    order.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let mut folds = vec![Vec::new(); count];
    let mut shares = vec![vec![0.0; classes + 1]; count];
    for group in order {
        let crowding = |fold: usize| group.iter().map(|row| shares[fold][class(row)] / totals[class(row)]).sum::<f64>();
        let ranked = (0..count).map(|fold| (crowding(fold), folds[fold].len(), fold));
        let Some((.., fold)) = ranked.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))) else { break };
        group.iter().for_each(|row| shares[fold][class(row)] += 1.0 / totals[class(row)]);
        folds[fold].extend(group);
    }
    folds
}
