//! The miner, the matcher and dominance against their definitions, on random tables.

use super::compare::keep_dominant;
use super::*;
use crate::base::Progress;
use crate::methods::data::MISSING;
use crate::methods::random::JavaRandom;

type Plain = ([Vec<Item>; 2], [(u32, u32); 2]);

fn random_case(seed: u64) -> (Vec<Attribute>, Classes, Settings) {
    let mut random = JavaRandom::new(crate::methods::random::mix(seed, 0));
    let rows = if seed.is_multiple_of(50) { 6000 } else { 1 + random.below(80) };
    let attribute = |random: &mut JavaRandom| {
        let levels = 1 + random.below(3);
        let code = |_| if random.below(10) == 0 { MISSING } else { random.below(levels) as u32 };
        Attribute { codes: (0..rows).map(code).collect(), levels }
    };
    let attributes: Vec<Attribute> = (0..4).map(|_| attribute(&mut random)).collect();
    let mut classes = Classes::default();
    (0..rows as u32).for_each(|row| classes[random.below(5) / 2].push(row));
    let settings = Settings {
        stable: random.below(3),
        min_support: [(); 2].map(|()| 1 + random.below(3) as u32),
        min_side_confidence: [(); 2].map(|()| [0.0, 0.4, 0.5][random.below(3)]),
        min_confidence: [0.0, 0.25][random.below(2)],
        min_stable: random.below(4) / 3,
        min_flexible: 1 + random.below(4) / 3,
        max_length: 2 + random.below(4),
        direction: [Direction::Any, Direction::Up, Direction::Down][random.below(3)],
        mode: [Mode::Classic, Mode::Pairwise][random.below(2)],
        max_rules: u64::MAX,
        max_steps: u64::MAX,
    };
    (attributes, classes, settings)
}

fn count(attributes: &[Attribute], classes: &Classes, items: &[Item]) -> [u32; 3] {
    let has = |row: u32, item: &Item| attributes[item.attribute as usize].codes[row as usize] == item.value;
    classes.each_ref().map(|rows| rows.iter().filter(|&&row| items.iter().all(|item| has(row, item))).count() as u32)
}

/// Writes down every possible rule, and tests each.
fn brute_force(attributes: &[Attribute], classes: &Classes, settings: &Settings) -> Vec<Plain> {
    let mut rules: Vec<[Vec<Item>; 2]> = vec![Default::default()];
    for (attribute, column) in (0..).zip(attributes) {
        let values = 0..column.levels as u32;
        let terms = values.clone().flat_map(|old| values.clone().map(move |new| [old, new])).filter(|[old, new]| {
            let is_stable = (attribute as usize) < settings.stable;
            match old.cmp(new) {
                std::cmp::Ordering::Equal => is_stable || settings.mode == Mode::Pairwise,
                std::cmp::Ordering::Less => !is_stable && settings.direction != Direction::Down,
                std::cmp::Ordering::Greater => !is_stable && settings.direction != Direction::Up,
            }
        });
        let shorter = rules.clone();
        for term in terms {
            let with =
                |rule: &[Vec<Item>; 2]| [0, 1].map(|s| [&rule[s][..], &[Item { attribute, value: term[s] }]].concat());
            rules.extend(shorter.iter().map(with));
        }
    }
    let mut found: Vec<Plain> = Vec::new();
    for rule in rules {
        let stable = rule[0].iter().filter(|item| (item.attribute as usize) < settings.stable).count();
        let counts = [0, 1].map(|side| {
            let counts = count(attributes, classes, &rule[side]);
            (counts[side], counts[0] + counts[1] + if settings.mode == Mode::Classic { counts[2] } else { 0 })
        });
        let [(s1, n1), (s2, n2)] = counts.map(|(support, rows)| (f64::from(support), f64::from(rows)));
        if rule[0] != rule[1]
            && stable >= settings.min_stable
            && rule[0].len() - stable >= settings.min_flexible
            && rule[0].len() <= settings.max_length
            && (0..2).all(|side| counts[side].0 >= settings.min_support[side])
            && s1 / n1 >= settings.min_side_confidence[0]
            && s2 / n2 >= settings.min_side_confidence[1]
            && s1 * s2 >= settings.min_confidence * n1 * n2
        {
            found.push((rule, counts));
        }
    }
    found.sort();
    found
}

fn plain(rules: &Rules) -> Vec<Plain> {
    let of = |sides: [&Side; 2]| (sides.map(|s| s.items.to_vec()), sides.map(|s| (s.counts.support, s.counts.rows)));
    let mut found: Vec<Plain> = rules.pairs.iter().map(|&pair| of(rules.sides_of(pair))).collect();
    found.sort();
    found
}

#[test]
fn the_miner_finds_what_brute_force_finds() {
    let mut with_rules = 0;
    for seed in 0..300 {
        let (attributes, classes, settings) = random_case(seed);
        let found = plain(&mine(&attributes, &classes, &settings, &Progress::default()).unwrap());
        assert_eq!(found, brute_force(&attributes, &classes, &settings), "seed {seed}");
        with_rules += usize::from(!found.is_empty());

        let limited =
            |max_rules| mine(&attributes, &classes, &Settings { max_rules, ..settings }, &Progress::default());
        assert!(limited(found.len() as u64).is_ok());
        assert!(found.is_empty() || limited(found.len() as u64 - 1).is_err_and(|why| why == Stopped::TooManyRules));
    }
    assert!(with_rules > 100, "{with_rules}");
}

#[test]
fn dominant_rules_are_those_that_no_shorter_one_matches() {
    for seed in 1..150 {
        let (attributes, classes, settings) = random_case(seed);
        let mut rules = mine(&attributes, &classes, &settings, &Progress::default()).unwrap();
        let all = plain(&rules);
        let terms = |([old, new], _): &Plain| old.iter().copied().zip(new.iter().copied()).collect::<Vec<_>>();
        let lift = |(_, counts): &Plain| uplift(counts.map(|(support, rows)| Counts { support, rows }), 100);
        let beats =
            |a: &Plain, b: &Plain| a != b && lift(a) >= lift(b) && terms(a).iter().all(|t| terms(b).contains(t));
        let expected: Vec<Plain> = all.iter().filter(|b| !all.iter().any(|a| beats(a, b))).cloned().collect();
        keep_dominant(&mut rules, 100);
        assert_eq!(plain(&rules), expected, "seed {seed}");
    }
}

#[test]
fn the_matcher_counts_common_rare_and_absent_values() {
    let (mut attributes, classes, _) = random_case(0);
    attributes.push(Attribute { codes: (0..6000).map(|row| row % 100).collect(), levels: 100 });
    let (matcher, mut random) = (Matcher::new(&attributes, &classes), JavaRandom::new(1));
    for chosen in 0..128 {
        let item = |attribute| Item { attribute, value: random.below(3) as u32 };
        let items: Vec<Item> = (0..5).filter(|attribute| chosen >> attribute & 1 == 1).map(item).collect();
        assert_eq!(matcher.count(&items), count(&attributes, &classes, &items));
    }
}

#[test]
fn a_search_that_finds_nothing_still_stops() {
    let (_, _, settings) = random_case(1);
    let constant = vec![Attribute { codes: vec![0; 2].into(), levels: 1 }; 40];
    let settings =
        Settings { stable: 0, min_stable: 0, min_support: [1; 2], max_length: 40, max_steps: 10_000, ..settings };
    let outcome = mine(&constant, &[vec![0], vec![1], vec![]], &settings, &Progress::default());
    assert_eq!(outcome.unwrap_err(), Stopped::TooManySteps);
}
