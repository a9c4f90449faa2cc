//! Shares work among threads only when that pays.

use rayon::prelude::*;

/// Nanoseconds of work that are worth waking another thread for.
const WORTH_SHARING: usize = 200_000;
/// Nanoseconds in one job. Short jobs let threads finish a round together.
const JOB: usize = 20_000;

/// `work(0)` to `work(count - 1)`, each of which takes about `cost` nanoseconds.
pub fn map<T: Send>(count: usize, cost: usize, work: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
    if count < 2 || !pays(count.saturating_mul(cost)) {
        return (0..count).map(work).collect();
    }
    let per_job = JOB.div_ceil(cost.max(1));
    (0..count).into_par_iter().with_min_len(per_job / 2).with_max_len(per_job).map(work).collect()
}

/// [`map`] for work that sorts a column of `rows` rows. Few long columns are in hand at once, however many threads
/// there are, so that their sorted copies stay small beside the table.
pub fn map_columns<T: Send>(count: usize, rows: usize, work: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
    const CELLS_IN_HAND: usize = 1 << 24;
    let at_once = (CELLS_IN_HAND / rows.max(1)).max(count / 8).max(2);
    if at_once >= rayon::current_num_threads() {
        return map(count, 200 + 20 * rows, work);
    }
    (0..count).into_par_iter().with_min_len(count / at_once).map(work).collect()
}

pub fn join<A: Send, B: Send>(cost: usize, a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    if pays(cost) { rayon::join(a, b) } else { (a(), b()) }
}

fn pays(cost: usize) -> bool {
    cost >= WORTH_SHARING && rayon::current_num_threads() > 1
}
