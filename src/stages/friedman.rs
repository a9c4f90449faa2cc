//! The `friedman` stage.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measures::{Measure, averaged_groups, refuse_repeats};
use super::{Behaviour, Outputs, Port, Ports, Project, Stage, Task};
use crate::base::{Diagnostic, count};
use crate::methods::data::MISSING;
use crate::methods::stats::friedman::{Comparison, Pair, PostHoc, compare, kept};
use crate::methods::stats::mean;
use crate::table::{Column, Groups, Table, Values};

/// `pairs` grows with the square of this.
const MAX_TREATMENTS: usize = 2000;

/// Tests whether treatments differ, by Friedman's test on their ranks within blocks, and then which pairs do.
///
/// `over` names the treatments, at most 2,000. Each needs a score in every block. Each measure is tested by itself.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Friedman {
    /// The axes or columns within which treatments are ranked, such as the data set.
    blocks: Vec<String>,
    /// Axes or columns to average over first, such as the fold.
    average: Vec<String>,
    /// Measures where higher is better.
    maximize: Vec<String>,
    /// Measures where lower is better.
    minimize: Vec<String>,
    /// The significance level.
    alpha: f64,
    /// How pairs of treatments are compared.
    post_hoc: PostHoc,
}

impl Default for Friedman {
    fn default() -> Self {
        let [blocks, average, maximize, minimize] = Default::default();
        Self { blocks, average, maximize, minimize, alpha: 0.05, post_hoc: PostHoc::default() }
    }
}

impl Stage for Friedman {
    fn settle(&mut self, _: &Project) -> Result<(), Diagnostic> {
        if self.blocks.is_empty() {
            return Err(Diagnostic::usage("the parameter `blocks` is needed")
                .help("name the axis or column within which treatments are ranked, as `blocks: [dataset]`"));
        }
        if !(self.alpha > 0.0 && self.alpha < 1.0) {
            return Err(
                Diagnostic::usage(format!("`alpha` must lie between 0 and 1, not {}", self.alpha)).about("alpha")
            );
        }
        Measure::list(&self.maximize, &self.minimize)?;
        refuse_repeats(&[("blocks", &self.blocks), ("average", &self.average)])
    }

    fn ports(&self) -> Ports {
        Ports::new(
            [Port::new("scores", "A row for each treatment in each block.")],
            [
                Port::new(
                    "test",
                    "For each measure: the tie-corrected statistic, Iman and Davenport's F, the critical difference, and whether any pair could differ.",
                ),
                Port::new(
                    "ranks",
                    "For each measure and treatment, best first: `mean_rank` (1 is best), `mean` and `kept`.",
                ),
                Port::new(
                    "pairs",
                    "For each measure and pair `a`, `b`: the adjusted `p`, `significant`, and which is `better`.",
                ),
                Port::new(
                    "kept",
                    "The rows of `scores`, less the treatments that one other beats significantly on some measure while ranking no worse on the rest.",
                ),
            ],
        )
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour {
            over: Some(true),
            gathers: [&self.blocks[..], &self.average].concat(),
            reads_columns: [&self.maximize[..], &self.minimize].concat(),
            ..Behaviour::default()
        }
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        refuse_repeats(&[("over", task.over), ("blocks", &self.blocks), ("average", &self.average)])?;
        let table = task.table("scores")?;
        let (treatments, blocks) = (table.groups(task.over)?, table.groups(&self.blocks)?);
        let cells = averaged_groups(task, &table, &[task.over, &self.blocks].concat(), &self.average)?;
        let layout = lay_out(&treatments, &blocks, &cells)?;

        let measures = Measure::list(&self.maximize, &self.minimize)?;
        let (mut comparisons, mut means) = (Vec::new(), Vec::new());
        for measure in &measures {
            let values = measure.means(&table, &cells)?;
            let signed = |cells: &Vec<u32>| cells.iter().map(|&cell| measure.sign * values[cell as usize]).collect();
            let scores: Vec<Vec<f64>> = layout.iter().map(signed).collect();
            means.push(scores.iter().map(|scores| measure.sign * mean(scores)).collect());
            comparisons.push(compare(&scores, self.alpha, self.post_hoc));
            task.progress.advance(1)?;
        }
        if !comparisons[0].can_separate {
            task.note(format!(
                "{} cannot separate any two of {}, whatever the scores; all are kept, which does not show that they are alike",
                count(blocks.len(), "block"),
                count(treatments.len(), "treatment")
            ));
        }
        let kept = kept(&comparisons);
        let kept_rows: Vec<u32> =
            (0..).zip(&treatments.of_row).filter(|(_, group)| kept[**group as usize]).map(|(row, _)| row).collect();
        let findings = Findings { names: treatments.names(" / "), measures, treatments, comparisons };
        Ok(Outputs::new()
            .with("test", findings.test(blocks.len())?)
            .with("ranks", findings.ranks(&means, &kept)?)
            .with("pairs", findings.pairs()?)
            .with("kept", table.take(&kept_rows).with_row_numbers(None)))
    }
}

/// The cell of each treatment in each block.
fn lay_out(treatments: &Groups, blocks: &Groups, cells: &Groups) -> Result<Vec<Vec<u32>>, Diagnostic> {
    if treatments.is_empty() {
        return Err(Diagnostic::failure("there are no scores to test"));
    }
    if treatments.len() > MAX_TREATMENTS {
        let message = format!("`over` names {} treatments; the limit is {MAX_TREATMENTS}", treatments.len());
        return Err(Diagnostic::usage(message).about("over"));
    }
    let cells_of = |(treatment, rows): (usize, &Vec<u32>)| {
        let mut found = vec![MISSING; blocks.len()];
        rows.iter().for_each(|&row| found[blocks.of_row[row as usize] as usize] = cells.of_row[row as usize]);
        let Some(block) = found.iter().position(|&cell| cell == MISSING) else { return Ok(found) };
        let (treatment, block) = (treatments.describe(treatment), blocks.describe(block));
        Err(Diagnostic::failure(format!("{treatment} has no score in the block {block}"))
            .help("Friedman's test needs every treatment in every block; leave that block or that treatment out"))
    };
    treatments.rows.iter().enumerate().map(cells_of).collect()
}

struct Findings<'a> {
    measures: Vec<Measure<'a>>,
    /// One for each measure.
    comparisons: Vec<Comparison>,
    treatments: Groups,
    names: Vec<String>,
}

impl Findings<'_> {
    fn measure_column(&self, rows_each: usize) -> Column {
        Column::texts("measure", self.measures.iter().flat_map(|measure| std::iter::repeat_n(measure.name, rows_each)))
    }

    fn treatment_column(&self, name: &str, codes: impl Iterator<Item = u32>) -> Column {
        Column::new(name, Values::Category { codes: codes.collect(), levels: self.names.clone().into() })
    }

    fn test(&self, blocks: usize) -> Result<Table, Diagnostic> {
        let all = || self.comparisons.iter();
        let numbers = |name, get: fn(&Comparison) -> f64| Column::numbers(name, all().map(get));
        Table::new(vec![
            self.measure_column(1),
            numbers("chi2", |test| test.chi2),
            numbers("p", |test| test.p),
            numbers("cd", |test| test.critical_difference),
            Column::booleans("can_separate", all().map(|test| test.can_separate)),
            numbers("iman_davenport_f", |test| test.f),
            numbers("iman_davenport_p", |test| test.f_p),
            numbers("chi2_uncorrected", |test| test.chi2_uncorrected),
            Column::counts("treatment_count", all().map(|_| self.names.len())),
            Column::counts("block_count", all().map(|_| blocks)),
        ])
    }

    fn ranks(&self, means: &[Vec<f64>], kept: &[bool]) -> Result<Table, Diagnostic> {
        let rank = |&(measure, treatment): &(usize, usize)| self.comparisons[measure].mean_ranks[treatment];
        let mut rows: Vec<(usize, usize)> =
            (0..means.len()).flat_map(|measure| (0..kept.len()).map(move |treatment| (measure, treatment))).collect();
        rows.sort_by(|a, b| a.0.cmp(&b.0).then(rank(a).total_cmp(&rank(b))));
        let order: Vec<u32> = rows.iter().map(|&(_, treatment)| treatment as u32).collect();

        let mut columns = vec![self.measure_column(kept.len())];
        columns.extend(self.treatments.keys.iter().map(|key| key.with_values(key.values.take(&order))));
        if columns.iter().all(|column| column.name != "treatment") {
            columns.push(self.treatment_column("treatment", order.iter().copied()));
        }
        columns.extend([
            Column::numbers("mean_rank", rows.iter().map(rank)),
            Column::numbers("mean", rows.iter().map(|&(measure, treatment)| means[measure][treatment])),
            Column::booleans("kept", rows.iter().map(|&(_, treatment)| kept[treatment])),
        ]);
        Table::new(columns)
    }

    fn pairs(&self) -> Result<Table, Diagnostic> {
        let all = || self.comparisons.iter().flat_map(|comparison| &comparison.pairs);
        let numbers = |name, get: fn(&Pair) -> f64| Column::numbers(name, all().map(get));
        Table::new(vec![
            self.measure_column(self.comparisons[0].pairs.len()),
            self.treatment_column("a", all().map(|pair| pair.treatments[0])),
            self.treatment_column("b", all().map(|pair| pair.treatments[1])),
            numbers("statistic", |pair| pair.statistic),
            numbers("p", |pair| pair.p),
            numbers("p_unadjusted", |pair| pair.p_unadjusted),
            Column::booleans("significant", all().map(|pair| pair.better.is_some())),
            self.treatment_column("better", all().map(|pair| pair.better.unwrap_or(MISSING))),
        ])
    }
}
