//! What each kind of stage has to say: findings in words, and figures.

mod advice;
mod classify;
mod clients;
mod frequency;
mod friedman;
mod pareto;

use super::svg::Drawing;
use super::view::View;
use crate::base::Diagnostic;

#[derive(Default)]
pub struct Section {
    pub findings: Vec<String>,
    pub figures: Vec<Figure>,
}

pub struct Figure {
    /// The output that it is asked for by, if that is not just any of the stage's.
    pub port: Option<&'static str>,
    pub title: &'static str,
    /// How to read it.
    pub caption: String,
    /// Each with its heading.
    pub panels: Vec<(String, Drawing)>,
    /// How many more there would be.
    pub omitted: usize,
}

/// The kinds that have figures.
pub const KINDS: [&str; 8] = ["classify", "friedman", "pareto", "frequency", "nps", "dendrogram", "hamis", "recommend"];

pub fn section(view: View) -> Result<Section, Diagnostic> {
    let mut section = match view.step().kind.as_str() {
        "classify" => classify::section(view),
        "friedman" => friedman::section(view),
        "pareto" => pareto::section(view),
        "frequency" => frequency::section(view),
        "nps" => clients::nps(view),
        "dendrogram" => clients::dendrogram(view),
        "hamis" => clients::pools(view),
        "recommend" => advice::section(view),
        _ => Ok(Section::default()),
    }?;
    section.figures.retain(|figure| !figure.panels.is_empty());
    Ok(section)
}

impl Figure {
    /// Draws as many of the `items` as the view allows.
    fn of<T>(
        view: View,
        title: &'static str,
        caption: impl Into<String>,
        items: &[T],
        draw: impl FnMut(&T) -> (String, Drawing),
    ) -> Self {
        let panels: Vec<_> = items.iter().take(view.shelf.max_panels).map(draw).collect();
        Self { port: None, title, caption: caption.into(), omitted: items.len() - panels.len(), panels }
    }
}
