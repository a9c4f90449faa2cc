//! The training rows as categories, which is how every filter sees them.

use arrow_buffer::ScalarBuffer;

use crate::base::{Diagnostic, Progress};
use crate::methods::data::{Feature, MISSING};
use crate::methods::select::discretize::{Mdl, band};
use crate::methods::select::parallel;

/// What a filter learns from. It fetches each column when it needs it, so a converted copy of the table never exists.
pub struct Training<'a> {
    pub columns: usize,
    pub feature: &'a (dyn Fn(usize) -> Result<Feature, Diagnostic> + Sync),
    pub labels: &'a ScalarBuffer<u32>,
    pub classes: usize,
    /// They ascend, and all have a class.
    pub rows: &'a [u32],
    pub progress: &'a Progress,
}

/// One column, or the class.
#[derive(Clone)]
pub struct Discrete {
    /// Below `levels`, or [`MISSING`].
    pub codes: ScalarBuffer<u32>,
    pub levels: usize,
}

/// Makes a [`Discrete`] of each column on demand, so that a ranker never holds them all.
pub struct Discretizer<'a> {
    pub class: Discrete,
    training: &'a Training<'a>,
    mdl: Mdl<'a>,
    /// Shared by the columns without a cut or a gap, which on a wide table are most.
    zeros: ScalarBuffer<u32>,
}

impl Discrete {
    /// A code, with missing as one more level.
    #[inline(always)]
    pub fn slot(&self, code: u32) -> usize {
        code.min(self.levels as u32) as usize
    }

    /// Whether two rows have different known values.
    pub fn varies(&self) -> bool {
        let mut known = self.codes.iter().filter(|&&code| code != MISSING);
        self.levels > 1 && known.next().is_some_and(|first| known.any(|code| code != first))
    }
}

impl<'a> Discretizer<'a> {
    pub fn new(training: &'a Training<'a>) -> Self {
        let Training { labels, classes, rows, .. } = *training;
        let class = Discrete { codes: at_rows(labels, rows), levels: classes };
        Self { class, training, mdl: Mdl::new(labels, classes, rows), zeros: vec![0; rows.len()].into() }
    }

    /// What `work` makes of each column.
    pub fn map<T: Send>(&self, work: impl Fn(Discrete) -> T + Sync) -> Result<Vec<T>, Diagnostic> {
        let Training { columns, feature, rows, progress, .. } = *self.training;
        let one = |column: usize| {
            // Short columns pass too quickly to be worth a look at the shared flag.
            if rows.len() > 1000 {
                progress.advance(0)?;
            }
            Ok(work(self.column(&feature(column)?)))
        };
        parallel::map_columns(columns, rows.len(), one).into_iter().collect()
    }

    fn column(&self, feature: &Feature) -> Discrete {
        match feature {
            Feature::Nominal { codes, levels } => {
                Discrete { codes: at_rows(codes, self.training.rows), levels: *levels }
            }
            Feature::Numeric(values) => {
                let cuts = self.mdl.cuts(values);
                let values = self.training.rows.iter().map(|&row| values[row as usize]);
                let codes = if cuts.is_empty() && !values.clone().any(f64::is_nan) {
                    self.zeros.clone()
                } else {
                    values.map(|value| band(&cuts, value)).collect()
                };
                Discrete { codes, levels: cuts.len() + 1 }
            }
        }
    }
}

fn at_rows(codes: &ScalarBuffer<u32>, rows: &[u32]) -> ScalarBuffer<u32> {
    if rows.len() == codes.len() { codes.clone() } else { crate::methods::data::take(codes, rows) }
}
