//! `friedman`: the critical-difference diagram (Demšar 2006), turned so that each treatment has a row.

use rustc_hash::FxHashSet;

use super::{Figure, Section};
use crate::base::{Diagnostic, count};
use crate::report::charts::{Rows, Scale};
use crate::report::svg::{ACCENT, CONTRAST, Drawing, Font, INK, MUTED, ROW};
use crate::report::view::{Panel, View, find, flags, listed, numbers, short_names, split, texts};
use crate::table::Table;

const MAX_TREATMENTS: usize = 300;
const CAPTION: &str = "Mean ranks; 1 is best. A bar on the right joins treatments that the post-hoc test cannot tell apart. \
                       A hollow dot is a treatment that was dropped.";

pub fn section(view: View) -> Result<Section, Diagnostic> {
    let by = [&view.step().axes[..], &["measure".to_owned()]].concat();
    let by_measure = |port| view.table(port)?.map_or(Ok(Vec::new()), |table| split(&table, &by));
    let (ranks, tests, pairs) = (by_measure("ranks")?, by_measure("test")?, by_measure("pairs")?);
    let by_nemenyi = view.parameter("post_hoc").iter().all(|test| test == "nemenyi")
        && !view.step().matrix_axes.contains(&"post_hoc".into());

    let figure = Figure::of(view, "Critical-difference diagram", CAPTION, &ranks, |ranks| {
        let test = find(&tests, &ranks.name);
        let difference = test.filter(|_| by_nemenyi).map(|test| numbers(test, "cd")[0]);
        let p = test.map(|test| format!(", Friedman {}", p_value(numbers(test, "p")[0]))).unwrap_or_default();
        (
            ranks.name.replace("measure=", "") + &p,
            diagram(&ranks.table, &view.step().over, find(&pairs, &ranks.name), difference),
        )
    });
    let all_ranks = view.panels("ranks")?;
    let findings = view
        .panels("test")?
        .iter()
        .map(|test| finding(test, find(&all_ranks, &test.name), &view.step().over))
        .collect();
    Ok(Section { findings, figures: vec![figure] })
}

fn p_value(p: f64) -> String {
    if p < 0.001 { "p < 0.001".into() } else { format!("p = {p:.3}") }
}

fn finding(panel: &Panel, ranks: Option<&Table>, over: &[String]) -> String {
    let test = &panel.table;
    let (treatments, blocks) = (numbers(test, "treatment_count")[0] as usize, numbers(test, "block_count")[0] as usize);
    let measures: Vec<String> = texts(test, "measure")
        .iter()
        .zip(numbers(test, "p"))
        .map(|(name, p)| format!("{name} {}", p_value(p)))
        .collect();
    let mut text = format!(
        "Friedman test of {} in {}: {}.",
        count(treatments, "treatment"),
        count(blocks, "block"),
        measures.join(", ")
    );
    if !flags(test, "can_separate").contains(&true) {
        text += " With so few blocks no pair can be told apart, so none is dropped; that is no evidence that they are alike.";
    } else if let Some(ranks) = ranks {
        let names = short_names(ranks, over);
        let dropped: Vec<String> = names
            .iter()
            .zip(flags(ranks, "kept"))
            .take(treatments)
            .filter(|(_, kept)| !kept)
            .map(|(name, _)| name.clone())
            .collect();
        text += &format!(
            " {} ranks first on {}. Dropped as significantly worse: {}.",
            names[0],
            texts(test, "measure")[0],
            listed(&dropped, 4)
        );
    }
    panel.titled(&text)
}

fn diagram(ranks: &Table, over: &[String], pairs: Option<&Table>, difference: Option<f64>) -> Drawing {
    let shown = ranks.rows().min(MAX_TREATMENTS);
    let (names, means, kept) = (short_names(ranks, over), numbers(ranks, "mean_rank"), flags(ranks, "kept"));
    let reach = difference.map(|difference| 1.0 + difference);
    let mut rows = Rows::named(
        &names[..shown],
        Scale::covering([1.0, ranks.rows() as f64].into_iter().chain(reach), 300.0),
        "mean rank",
    );
    for row in 0..shown {
        rows.drawing.dot(
            (rows.x(means[row]), rows.y(row)),
            ACCENT,
            kept[row],
            &format!("{}: {:.2}", names[row], means[row]),
        );
        rows.remark(row, &format!("{:.2}", means[row]));
    }
    if let Some((difference, reach)) = difference.zip(reach) {
        let (start, end, y) = (rows.x(1.0), rows.x(reach), rows.y(shown) + 4.0);
        rows.drawing.line(
            &[(start, y - 4.0), (start, y + 4.0), (start, y), (end, y), (end, y - 4.0), (end, y + 4.0)],
            CONTRAST,
            1.5,
        );
        rows.drawing.text(
            (start, y + ROW - 2.0),
            Font::START.coloured(CONTRAST),
            &format!("critical difference {difference:.2}"),
        );
    }

    let full_names = texts(ranks, "treatment");
    let significant: Option<FxHashSet<(String, String)>> = pairs.map(|pairs| {
        let named = texts(pairs, "a").into_iter().zip(texts(pairs, "b")).zip(flags(pairs, "significant"));
        named.filter(|(_, significant)| *significant).flat_map(|((a, b), _)| [(a.clone(), b.clone()), (b, a)]).collect()
    });
    let differ = |a: usize, b: usize| match &significant {
        Some(significant) => significant.contains(&(full_names[a].clone(), full_names[b].clone())),
        None => difference.is_none_or(|difference| (means[a] - means[b]).abs() > difference),
    };
    // Each lane holds bars that do not overlap.
    let mut lanes: Vec<usize> = Vec::new();
    for (first, last) in cliques(shown, differ) {
        let lane = lanes.iter().position(|&end| end < first).unwrap_or(lanes.len());
        lanes.resize(lanes.len().max(lane + 1), 0);
        lanes[lane] = last;
        let x = rows.right() + 56.0 + 6.0 * lane as f64;
        rows.drawing.line(&[(x, rows.y(first) - 4.0), (x, rows.y(last) + 4.0)], INK, 3.0);
    }
    if shown < ranks.rows() {
        rows.drawing.text(
            (0.0, rows.drawing.height + ROW),
            Font::START.coloured(MUTED),
            &format!("the best {shown} of {}", ranks.rows()),
        );
    }
    rows.drawing
}

/// The longest runs of neighbours in which no two differ, as their first and last.
fn cliques(count: usize, differ: impl Fn(usize, usize) -> bool) -> Vec<(usize, usize)> {
    let mut cliques: Vec<(usize, usize)> = Vec::new();
    let mut last = 0;
    for first in 0..count {
        last = last.max(first);
        while last + 1 < count && !(first..=last).any(|member| differ(member, last + 1)) {
            last += 1;
        }
        if last > first && cliques.last().is_none_or(|&(_, end)| last > end) {
            cliques.push((first, last));
        }
    }
    cliques
}

#[test]
fn cliques_are_the_longest_runs() {
    let ranks = [1.0, 1.5, 2.2, 2.4, 5.0, 7.0, 7.5];
    assert_eq!(cliques(7, |a, b| f64::abs(ranks[a] - ranks[b]) > 1.0), [(0, 1), (1, 3), (5, 6)]);
}
