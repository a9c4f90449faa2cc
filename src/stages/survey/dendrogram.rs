//! The `dendrogram` stage, and the reading of its table.

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::clients::{MAX_CLIENTS, name_column, text};
use crate::base::{Diagnostic, count};
use crate::methods::survey::hamis;
use crate::methods::survey::linkage::{Linkage, cluster};
use crate::stages::{Outputs, Port, Ports, Stage, Task};
use crate::table::{Cell, Column, Label, Table, by_name};

/// Squares of larger distances overflow.
const MAX_DISTANCE: f64 = 1e100;

/// Joins clients into a tree, the nearest first.
///
/// As in SciPy, n clients are numbered from 0 in the order of their names, and row i makes cluster n + i. Among equal
/// distances the lowest numbers merge first.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Dendrogram {
    /// How far apart two clusters are.
    linkage: Linkage,
}

impl Stage for Dendrogram {
    fn ports(&self) -> Ports {
        Ports::new(
            [Port::new("pairs", "The `distance` of every pair `a`, `b`.")],
            [Port::new(
                "merges",
                "Clusters `left` and `right` become `cluster`. A side that is one client also has its name.",
            )
            .columns(&["left", "right", "height", "size", "cluster", "left_client", "right_client"])],
        )
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let (names, distances) = square(&task.table("pairs")?)?;
        let merges = cluster(distances, self.linkage);
        let side = |side: usize| merges.iter().map(move |merge| merge.parts[side]);
        let table = Table::new(vec![
            Column::counts("left", side(0)),
            Column::counts("right", side(1)),
            Column::numbers("height", merges.iter().map(|merge| merge.height)),
            Column::counts("size", merges.iter().map(|merge| merge.size)),
            Column::counts("cluster", names.len()..names.len() + merges.len()),
            name_column("left_client", &names, side(0)),
            name_column("right_client", &names, side(1)),
        ])?;
        Ok(Outputs::new().with("merges", table))
    }
}

/// The clients in order, and the matrix of their distances. A pair may stand in both orders, and a client with itself.
fn square(pairs: &Table) -> Result<(Vec<Label>, Vec<Vec<f64>>), Diagnostic> {
    let ends = [pairs.groups(["a"])?, pairs.groups(["b"])?];
    let named: [Vec<Label>; 2] = ends.each_ref().map(|end| end.keys[0].values.cells().map(Label::from).collect());
    let names: Option<Vec<&str>> = named.iter().flatten().map(Label::text).collect();
    let mut names = names.ok_or_else(|| Diagnostic::failure("a pair has no name in `a` or `b`"))?;
    names.sort_by(|a, b| by_name(a, b));
    names.dedup();
    if names.len() > MAX_CLIENTS {
        return Err(Diagnostic::failure(format!("there are {} clients; the limit is {MAX_CLIENTS}", names.len())));
    }

    let place = |name: &Label| names.partition_point(|other| by_name(other, text(name)).is_lt());
    let places = named.each_ref().map(|named| named.iter().map(place).collect::<Vec<usize>>());
    let fault = |a: usize, b: usize, what: &str| {
        Diagnostic::failure(format!("the distance between `{}` and `{}` {what}", names[a], names[b]))
    };
    let mut distances = vec![vec![f64::NAN; names.len()]; names.len()];
    for (row, cell) in pairs.column("distance")?.values.cells().enumerate() {
        let [a, b] = [0, 1].map(|end| places[end][ends[end].of_row[row] as usize]);
        let distance = match cell.number() {
            Some(distance @ 0.0..=MAX_DISTANCE) => distance + 0.0,
            _ if cell == Cell::Missing => continue,
            _ => return Err(fault(a, b, &format!("is `{cell}`, but must be a number from 0 to {MAX_DISTANCE:e}"))),
        };
        if !distances[a][b].is_nan() && distances[a][b] != distance {
            return Err(fault(a, b, &format!("is both {} and {distance}", distances[a][b])));
        }
        (distances[a][b], distances[b][a]) = (distance, distance);
    }
    for (a, row) in distances.iter().enumerate() {
        if let Some(b) = (a + 1..names.len()).find(|&b| row[b].is_nan()) {
            return Err(fault(a, b, "is missing"));
        }
    }
    Ok((names.iter().map(Label::new).collect(), distances))
}

/// The tree that a `merges` table describes, which must be of exactly these clients.
pub fn read(merges: &Table, clients: &[Label]) -> Result<hamis::Dendrogram, Diagnostic> {
    let mismatch = |message: String| {
        Diagnostic::failure(message).about("merges").help("make `merges` from the same rows as `data`")
    };
    if merges.rows() + 1 != clients.len() {
        let (joined, present) = (count(merges.rows() + 1, "client"), clients.len());
        return Err(mismatch(format!("`merges` joins {joined}, but `data` has {present}")));
    }
    let place: FxHashMap<&str, usize> = clients.iter().map(text).zip(0..).collect();
    let part = |side: &str, row: usize| match merges.find(&format!("{side}_client")).map(|names| names.cell(row)) {
        None | Some(Cell::Missing) => {
            let number =
                merges.column(side)?.cell(row).number().filter(|number| *number >= 0.0 && number.fract() == 0.0);
            Ok(number.map_or(usize::MAX, |number| number as usize))
        }
        Some(name) => (place.get(name.to_string().as_str()).copied())
            .ok_or_else(|| mismatch(format!("`merges` has the client `{name}`, which `data` lacks"))),
    };
    let parts = (0..merges.rows()).map(|row| Ok([part("left", row)?, part("right", row)?]));
    hamis::Dendrogram::new(clients.len(), parts.collect::<Result<_, Diagnostic>>()?)
        .ok_or_else(|| mismatch("`left` and `right` in `merges` do not number the parts of one tree".into()))
}
