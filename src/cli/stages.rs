//! `labbook stages`

use std::path::PathBuf;

use super::{Exit, terminal};
use crate::base::Diagnostic;
use crate::stages::{Reference, Registry};

const WIDTH: usize = 100;

/// List the kinds of stage, or describe one
#[derive(clap::Args)]
pub struct Stages {
    /// The kind to describe
    kind: Option<String>,
    /// Describe every built-in kind, as Markdown
    #[arg(long, conflicts_with = "kind")]
    markdown: bool,
    /// The folder whose plugins are listed too
    #[arg(long, value_name = "DIR", default_value = ".")]
    project: PathBuf,
}

impl Stages {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        let mut reference = Reference::default();
        let registry = if self.markdown { Registry::default() } else { Registry::for_project(&self.project)? };
        let text = if self.markdown {
            let kinds =
                registry.kinds().iter().map(|kind| format!("\n## {}\n\n{}", kind.name, reference.describe(kind)));
            "# Stage kinds\n\n`labbook stages KIND` prints one of these, and `labbook stages --markdown` writes this page. \
             The first input and output of a kind are its defaults.\n"
                .to_owned()
                + &kinds.collect::<String>()
        } else if let Some(name) = &self.kind {
            format!("{name}: {}", reference.describe(registry.find(name)?))
        } else {
            let width = registry.kinds().iter().map(|kind| kind.name.chars().count()).max().unwrap_or(0);
            let indent = " ".repeat(width + 2);
            let line = |kind: &crate::stages::Kind| {
                let text = format!("{:width$}  {}", kind.name, Reference::summary(kind));
                textwrap::fill(&text, textwrap::Options::new(WIDTH).subsequent_indent(&indent)) + "\n"
            };
            registry.kinds().iter().map(line).collect::<String>() + "\n`labbook stages KIND` describes one."
        };
        terminal::print(text.lines().map(wrap).collect::<Vec<_>>().join("\n"))?;
        Ok(Exit::Done)
    }
}

/// Wraps a paragraph or a list item, under its own indentation.
fn wrap(line: &str) -> String {
    let indent = " ".repeat(line.len() - line.trim_start_matches([' ', '-']).len());
    let options = textwrap::Options::new(WIDTH).subsequent_indent(&indent).break_words(false);
    textwrap::fill(line, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}
