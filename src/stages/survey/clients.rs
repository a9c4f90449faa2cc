//! A survey's rows by client, and by class.

use arrow_buffer::ScalarBuffer;

use crate::base::Diagnostic;
use crate::methods::data::MISSING;
use crate::methods::survey::nps::Tally;
use crate::methods::survey::rules::Classes;
use crate::table::{Column, Label, Role, Table, Values, by_name};

pub const DETRACTOR: &str = "detractor";
pub const PASSIVE: &str = "passive";
pub const PROMOTER: &str = "promoter";

/// The most clients to compare, since the pairs grow with the square.
pub const MAX_CLIENTS: usize = 5000;

/// In the order of their names. Rows without a client belong to none.
pub struct Clients {
    pub names: Vec<Label>,
    pub rows: Vec<Vec<u32>>,
}

impl Clients {
    /// A table without a client column has one client, `all`.
    pub fn of(table: &Table) -> Result<Self, Diagnostic> {
        let Some(column) = table.with_role(Role::Client) else {
            return Ok(Self { names: vec![Label::new("all")], rows: vec![(0..table.rows() as u32).collect()] });
        };
        let groups = table.groups([&column.name])?;
        let named = groups.keys[0].values.cells().map(Label::from).zip(groups.rows);
        let mut clients: Vec<(Label, Vec<u32>)> = named.filter(|(name, _)| *name != Label::NULL).collect();
        clients.sort_by(|a, b| by_name(text(&a.0), text(&b.0)));
        let (names, rows) = clients.into_iter().unzip();
        Ok(Self { names, rows })
    }

    /// For a stage that sets clients against each other.
    pub fn to_compare(table: &Table) -> Result<Self, Diagnostic> {
        if table.with_role(Role::Client).is_none() {
            return Err(Diagnostic::usage("the table has no client column")
                .help("take it from an `nps` stage that names one, as `client: NAME`"));
        }
        let clients = Self::of(table)?;
        match clients.names.len() {
            0 => Err(Diagnostic::failure("no row has a client")),
            1..=MAX_CLIENTS => Ok(clients),
            count => Err(Diagnostic::failure(format!("there are {count} clients; the limit is {MAX_CLIENTS}"))),
        }
    }

    /// Each client's rows that may be learned from, of which it must have some.
    pub fn training_rows(&self, table: &Table, labels: &[u32]) -> Result<Vec<Vec<u32>>, Diagnostic> {
        let is_held_out = |row: u32| table.held_out().is_some_and(|marks| marks.value(row as usize));
        let of_client = |(name, rows): (&Label, &Vec<u32>)| {
            let usable = |&row: &u32| labels[row as usize] != MISSING && !is_held_out(row);
            Some(rows.iter().copied().filter(usable).collect::<Vec<u32>>()).filter(|rows| !rows.is_empty()).ok_or_else(
                || {
                    Diagnostic::failure(format!("the client `{name}` has no row to learn from"))
                        .note("each of its rows is held out, or has no class")
                },
            )
        };
        self.names.iter().zip(&self.rows).map(of_client).collect()
    }
}

pub fn text(name: &Label) -> &str {
    name.text().unwrap_or_default()
}

/// The `names` at these places, with the type that they have as an axis. A place past the end is a missing cell.
pub fn name_column(heading: &str, names: &[Label], places: impl IntoIterator<Item = usize>) -> Column {
    let cells: Vec<_> = names.iter().chain([&Label::NULL]).map(Label::cell).collect();
    let places: Vec<u32> = places.into_iter().map(|place| place.min(names.len()) as u32).collect();
    Column::new(heading, Values::from_cells(&cells).take(&places))
}

/// A table's target, with one class to leave and one to reach.
pub struct Goal {
    labels: ScalarBuffer<u32>,
    /// `None` for a class that no row has.
    classes: [Option<u32>; 2],
}

impl Goal {
    pub fn new(table: &Table, undesired: &str, desired: &str) -> Result<Self, Diagnostic> {
        let (labels, names) = table.classes()?;
        let classes = [undesired, desired].map(|name| names.iter().position(|class| class == name).map(|at| at as u32));
        let target = table.with_role(Role::Target).map(|target| &target.values);
        for (name, _) in [undesired, desired].into_iter().zip(classes).filter(|(_, class)| class.is_none()) {
            // Only a category lists its classes. A small group of rows may lack any value of another type.
            let could_occur = match target {
                Some(Values::Number(_) | Values::Integer(_)) => name.parse::<f64>().is_ok(),
                Some(Values::Boolean(_)) => name.parse::<bool>().is_ok(),
                _ => {
                    [DETRACTOR, PROMOTER].contains(&name)
                        && names.iter().all(|class| [DETRACTOR, PASSIVE, PROMOTER].contains(&&**class))
                }
            };
            if !could_occur {
                return Err(Diagnostic::unknown("class", name, names.iter()));
            }
        }
        Ok(Self { labels, classes })
    }

    /// Rows without a class are left out.
    pub fn classes(&self, rows: &[u32]) -> Classes {
        let mut classes = Classes::default();
        for (&row, label) in
            rows.iter().map(|row| (row, self.labels[*row as usize])).filter(|(_, label)| *label != MISSING)
        {
            classes[self.classes.iter().position(|&class| class == Some(label)).unwrap_or(2)].push(row);
        }
        classes
    }

    pub fn tally(&self, rows: &[u32]) -> Tally {
        let [detractors, promoters, passives] = self.classes(rows).map(|rows| rows.len());
        Tally { promoters, detractors, rows: detractors + promoters + passives }
    }
}
