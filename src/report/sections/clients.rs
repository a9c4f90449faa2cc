//! `nps`, `dendrogram` and `hamis`: the clients' scores, how alike they are, and whose answers each one pools.

use std::collections::BTreeMap;

use super::{Figure, Section};
use crate::base::{Diagnostic, count};
use crate::report::charts::{LABEL_LIMIT, Rows, Scale};
use crate::report::svg::{ACCENT, CONTRAST, Drawing, Font, INK, clip};
use crate::report::view::{Panel, View, falling, listed, numbers, split, texts};
use crate::table::Table;

const MAX_CLIENTS: usize = 1000;

pub fn nps(view: View) -> Result<Section, Diagnostic> {
    let panels = view.panels("scores")?;
    let points = |table: &Table, name| numbers(table, name).iter().map(|share| 100.0 * share).collect::<Vec<f64>>();
    let finding = |panel: &Panel| {
        let (names, scores) = (texts(&panel.table, "client"), points(&panel.table, "nps"));
        let (order, answers) = (falling(&scores), numbers(&panel.table, "rows").iter().sum::<f64>());
        let [low, high] = [order[order.len() - 1], order[0]].map(|row| format!("{:+.0} ({})", scores[row], names[row]));
        panel.titled(&match order.len() {
            1 => format!("The NPS of {answers} answers is {:+.0}.", scores[0]),
            clients => format!("Over {answers} answers, the NPS of the {clients} clients runs from {low} to {high}."),
        })
    };
    let caption = "Promoters less detractors, per 100 answers, with the 95% confidence interval. On the right: the score, and the number of answers.";
    let figure = Figure::of(view, "NPS by client", caption, &panels, |Panel { name, table }| {
        let [scores, lows, highs] = ["nps", "nps_low", "nps_high"].map(|name| points(table, name));
        let (names, answers) = (texts(table, "client"), numbers(table, "rows"));
        let order: Vec<usize> = falling(&scores).into_iter().take(MAX_CLIENTS).collect();
        let scale = Scale::covering([&lows[..], &highs, &scores, &[0.0]].concat(), 420.0);
        let mut rows =
            Rows::named(&order.iter().map(|&client| names[client].clone()).collect::<Vec<_>>(), scale, "NPS");
        for (row, client) in order.into_iter().enumerate().filter(|(_, client)| scores[*client].is_finite()) {
            let y = rows.y(row);
            rows.drawing.line(&[(rows.x(lows[client]), y), (rows.x(highs[client]), y)], ACCENT, 1.5);
            rows.drawing.dot(
                (rows.x(scores[client]), y),
                ACCENT,
                true,
                &format!("{:+.1} to {:+.1}", lows[client], highs[client]),
            );
            rows.remark(row, &format!("{:+.0}, of {}", scores[client], answers[client]));
        }
        (name.clone(), rows.drawing)
    });
    Ok(Section { findings: panels.iter().map(finding).collect(), figures: vec![figure] })
}

const DENDROGRAM: &str = "Clients whose trees hold alike knowledge join further to the left.";

/// For each client, those that joined it.
type Pools = BTreeMap<String, Vec<String>>;

pub fn dendrogram(view: View) -> Result<Section, Diagnostic> {
    let draw = |panel: &Panel| (panel.name.clone(), tree(&panel.table, &Pools::new()));
    Ok(Section {
        findings: Vec::new(),
        figures: vec![Figure::of(view, "Dendrogram", DENDROGRAM, &view.panels("merges")?, draw)],
    })
}

pub fn pools(view: View) -> Result<Section, Diagnostic> {
    let panels = view.panels("members")?;
    let pools_of = |panel: &Panel| {
        let mut pools = Pools::new();
        for (client, member) in texts(&panel.table, "client").into_iter().zip(texts(&panel.table, "member")) {
            let joined = (member != client).then_some(member);
            pools.entry(client).or_default().extend(joined);
        }
        pools
    };
    let finding = |panel: &Panel| {
        let pools = pools_of(panel);
        let mut grown: Vec<_> = pools.iter().filter(|(_, members)| !members.is_empty()).collect();
        grown.sort_by_key(|(_, members)| std::cmp::Reverse(members.len()));
        let named: Vec<String> =
            grown.iter().map(|(client, members)| format!("{client} (+{})", members.len())).collect();
        let whom = if named.is_empty() { String::new() } else { format!(": {}", listed(&named, 4)) };
        panel.titled(&format!(
            "{} of {} gained the answers of near neighbours{whom}.",
            grown.len(),
            count(pools.len(), "client")
        ))
    };

    // Each of this stage's branches has the dendrogram that agrees with it on the dendrogram's own axes.
    let source = view.input("merges");
    let axes = source.map_or(&[][..], |source| &source.step().axes);
    let trees = source.map_or(Ok(Vec::new()), |source| source.panels("merges"))?;
    let mut pairs = Vec::new();
    for panel in &panels {
        let name = split(&panel.table, axes)?.pop().map(|branch| branch.name);
        pairs.extend(trees.iter().find(|tree| Some(&tree.name) == name.as_ref()).map(|tree| (panel, tree)));
    }
    let caption = format!("{DENDROGRAM} On the right are the neighbours whose answers join each client's pool.");
    let figure = Figure::of(view, "Dendrogram and pools", caption, &pairs, |(panel, merges)| {
        (panel.name.clone(), tree(&merges.table, &pools_of(panel)))
    });
    Ok(Section { findings: panels.iter().map(finding).collect(), figures: vec![figure] })
}

/// Merge i of n - 1 makes cluster n + i; lower numbers are clients.
fn tree(merges: &Table, pools: &Pools) -> Drawing {
    let (leaves, heights) = (merges.rows() + 1, numbers(merges, "height"));
    let sides = ["left", "right"].map(|side| (numbers(merges, side), texts(merges, &format!("{side}_client"))));
    let children = |merge: usize| sides.each_ref().map(|(clusters, names)| (clusters[merge] as usize, &names[merge]));

    // Each cluster's height and row, with the clients in the order of a walk from the root.
    let mut places = vec![(0.0, 0.0); 2 * leaves - 1];
    let mut names: Vec<String> = Vec::new();
    let mut pending: Vec<_> = children(merges.rows() - 1).into_iter().rev().collect();
    while let Some((cluster, name)) = pending.pop() {
        if cluster < leaves {
            places[cluster].1 = names.len() as f64;
            names.push(name.clone());
        } else {
            pending.extend(children(cluster - leaves).into_iter().rev());
        }
    }
    let mut rows = Rows::named(&names, Scale::covering(heights.iter().copied().chain([0.0]), 340.0), "distance");
    let (top, pitch) = (rows.y(0), rows.y(1) - rows.y(0));
    for (merge, &height) in heights.iter().enumerate() {
        let [(a_height, a_row), (b_height, b_row)] = children(merge).map(|(cluster, _)| places[cluster]);
        let corners = [(a_height, a_row), (height, a_row), (height, b_row), (b_height, b_row)];
        rows.drawing.line(&corners.map(|(height, row)| (rows.x(height), top + row * pitch)), INK, 1.2);
        places[leaves + merge] = (height, (a_row + b_row) / 2.0);
    }
    for (row, members) in names
        .iter()
        .enumerate()
        .filter_map(|(row, name)| Some((row, pools.get(name).filter(|members| !members.is_empty())?)))
    {
        let text = clip(&format!("+ {}", listed(members, 3)), 2 * LABEL_LIMIT);
        rows.drawing.dot((rows.x(0.0), rows.y(row)), CONTRAST, true, &members.join(", "));
        rows.drawing.text((rows.right() + 10.0, rows.y(row)), Font::START.coloured(CONTRAST), &text);
    }
    rows.drawing
}
