//! Sorts a column by dealing its values into buckets of equal width, most of which then hold one value or none.

/// Buckets up to this size are left to the final insertion sort.
const SMALL: usize = 24;
/// How often a crowded bucket is dealt again before comparisons take over.
const DEPTH: usize = 3;

/// A known value and its row's class.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(Rust, packed(4))]
pub struct Point {
    pub value: f64,
    pub class: u32,
}

/// The `points` by ascending value.
pub fn sorted(points: impl Iterator<Item = Point> + Clone) -> Vec<Point> {
    deal(points, DEPTH)
}

fn deal(points: impl Iterator<Item = Point> + Clone, depth: usize) -> Vec<Point> {
    let (mut count, mut low, mut high) = (0, f64::INFINITY, f64::NEG_INFINITY);
    for Point { value, .. } in points.clone() {
        (count, low, high) =
            (count + 1, if value < low { value } else { low }, if value > high { value } else { high });
    }
    // Spare buckets make collisions rare, but only pay while they fit in the processor's cache.
    let buckets = (2 * count).min(count.max(1 << 16));
    let scale = buckets as f64 / (high - low);
    if depth == 0 || !scale.is_normal() {
        let mut points: Vec<Point> = points.collect();
        points.sort_unstable_by(|a, b| { a.value }.total_cmp(&{ b.value }));
        return points;
    }
    let bucket = |point: Point| {
        // Adding 2^52 rounds to a whole number in the low bits, more quickly than a cast.
        const ROUNDER: f64 = (1u64 << 52) as f64;
        ((point.value - low) * scale + ROUNDER).to_bits() as u32 as usize
    };

    let mut places = vec![0u32; buckets + 1];
    points.clone().for_each(|point| places[bucket(point)] += 1);
    let (mut crowded, mut start) = (Vec::new(), 0);
    for place in &mut places {
        let size = std::mem::replace(place, start as u32) as usize;
        if size > SMALL {
            crowded.push(start..start + size);
        }
        start += size;
    }
    let mut dealt = vec![Point::default(); count];
    for point in points {
        let place = &mut places[bucket(point)];
        dealt[*place as usize] = point;
        *place += 1;
    }
    drop(places);

    for range in crowded {
        let bucket = &mut dealt[range];
        if !bucket.is_sorted_by(|a, b| a.value <= b.value) {
            bucket.copy_from_slice(&deal_slice(bucket, depth - 1));
        }
    }
    for next in 1..count {
        let (point, mut place) = (dealt[next], next);
        if dealt[place - 1].value > point.value {
            while place > 0 && dealt[place - 1].value > point.value {
                dealt[place] = dealt[place - 1];
                place -= 1;
            }
            dealt[place] = point;
        }
    }
    dealt
}

/// Ends the recursion over iterator types.
fn deal_slice(points: &[Point], depth: usize) -> Vec<Point> {
    deal(points.iter().copied(), depth)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::methods::random::JavaRandom;

    #[test]
    fn sorts_whatever_the_spread() {
        let spreads: [fn(f64) -> f64; 6] = [
            |unit| unit,
            |unit| (unit * 5.0).floor(),
            |unit| libm::exp(unit * 600.0),
            |unit| (unit - 0.5) * f64::MAX * 2.0,
            |unit| unit * 1e-320,
            |_| 7.0,
        ];
        let mut random = JavaRandom::new(1);
        for (spread, count) in spreads.into_iter().flat_map(|spread| [0, 1, 2, 30, 5000].map(|count| (spread, count))) {
            let mut points: Vec<_> = (0..count).map(|class| Point { value: spread(random.unit()), class }).collect();
            let mut found = sorted(points.iter().copied());
            assert!(found.is_sorted_by(|a, b| a.value <= b.value));
            [&mut points, &mut found].into_iter().for_each(|points| points.sort_by_key(|point| point.class));
            assert_eq!(found, points);
        }
    }
}
