//! The one error type: a cause, where it is, and what to do about it.

use std::ops::Range;
use std::sync::Arc;
use std::{fmt, io, path::Path};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::Cancelled;

/// A byte range in a [`Source`].
pub type Span = Range<usize>;

/// A text that diagnostics can quote.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

/// Whose fault an error is, which decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// The workflow or the command line is wrong.
    Usage,
    /// The work itself failed: bad data, a script, the disk.
    Failure,
    Cancelled,
}

/// An error for a person to read. `Display` renders it with the line it points at.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    blame: Blame,
    message: String,
    place: Option<(Arc<Source>, Span)>,
    text: Option<String>,
    notes: Vec<String>,
    help: Option<String>,
}

impl Diagnostic {
    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Blame::Usage, message.into())
    }

    pub fn failure(message: impl Into<String>) -> Self {
        Self::new(Blame::Failure, message.into())
    }

    /// "cannot `action` `path`: cause".
    pub fn io(action: &str, path: &Path, cause: io::Error) -> Self {
        Self::failure(format!("cannot {action} {}: {cause}", path.display()))
    }

    /// "unknown `what` `name`", with the nearest of the `known` names.
    pub fn unknown<S: AsRef<str>>(what: &str, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        let known: Vec<S> = known.into_iter().collect();
        let help = match name.split_once(':').filter(|(key, _)| known.iter().any(|other| other.as_ref() == *key)) {
            Some((key, value)) => format!("a space must follow the colon, as in `{key}: {value}`"),
            None => suggest(name, known),
        };
        Self::usage(format!("unknown {what} `{}`", abridged(name))).about(name).help(help)
    }

    fn new(blame: Blame, message: String) -> Self {
        Self(Box::new(Details { blame, message, place: None, text: None, notes: Vec::new(), help: None }))
    }

    /// Points at `span`, unless a more exact place is known already.
    pub fn at(mut self, source: &Arc<Source>, span: &Span) -> Self {
        self.0.place.get_or_insert_with(|| (source.clone(), span.clone()));
        self
    }

    /// Names the offending parameter or value, for code that cannot see the workflow's text.
    /// The error then points at where the stage wrote it.
    pub fn about(mut self, text: impl Into<String>) -> Self {
        self.0.text = Some(text.into());
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.0.notes.push(note.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Puts "`context`: " before the message.
    pub fn within(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    pub fn blaming(mut self, blame: Blame) -> Self {
        self.0.blame = blame;
        self
    }

    pub fn blame(&self) -> Blame {
        self.0.blame
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What [`Self::about`] named.
    pub fn subject(&self) -> Option<&str> {
        self.0.text.as_deref()
    }

    pub fn render(&self, colour: bool) -> String {
        let Details { message, place, notes, help, .. } = &*self.0;
        let mut group = annotate_snippets::Group::with_title(Level::ERROR.primary_title(message));
        if let Some((source, span)) = place {
            let start = source.text.floor_char_boundary(span.start);
            let end = source.text.floor_char_boundary(span.end).max(start);
            let mark = AnnotationKind::Primary.span(start..end);
            group = group.element(Snippet::source(&source.text).path(&source.name).annotation(mark));
        }
        let group = group
            .elements(notes.iter().map(|note| Level::NOTE.message(note)))
            .elements(help.iter().map(|help| Level::HELP.message(help)));
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostic {}

impl From<Cancelled> for Diagnostic {
    fn from(_: Cancelled) -> Self {
        Self::new(Blame::Cancelled, "interrupted".into())
    }
}

/// As much of a text as a message should quote.
pub fn abridged(text: &str) -> String {
    const LETTERS: usize = 100;
    let line = text.lines().next().unwrap_or_default();
    let start = line.char_indices().nth(LETTERS).map_or(line, |(end, _)| &line[..end]);
    if start.len() < text.len() { format!("{start}...") } else { text.to_owned() }
}

/// Advice for a name that is not among `known`: the nearest one if any is near, else the choices.
pub fn suggest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    const LISTED: usize = 20;
    // Edit distance is quadratic, and a typo shows within the first characters.
    let folded = |text: &str| text.chars().take(100).collect::<String>().to_lowercase();
    let name = folded(name);
    let mut known: Vec<(f64, S)> = (known.into_iter())
        .map(|other| {
            let candidate = folded(other.as_ref());
            let abbreviates = name.len() > 2 && (candidate.contains(&name) || name.starts_with(&candidate));
            let likeness = strsim::normalized_damerau_levenshtein(&name, &candidate);
            (if abbreviates { likeness.max(0.55) } else { likeness }, other)
        })
        .collect();
    let best = known.iter().reduce(|best, next| if next.0 > best.0 { next } else { best });
    match best {
        None => return "there are none to choose from".into(),
        Some((likeness, nearest)) if *likeness >= 0.5 => return format!("did you mean `{}`?", nearest.as_ref()),
        Some(_) if known.len() > LISTED => known.sort_by(|a, b| b.0.total_cmp(&a.0)),
        Some(_) => {}
    }
    let listed: Vec<String> = known.iter().take(LISTED).map(|(_, name)| format!("`{}`", name.as_ref())).collect();
    let rest = if known.len() > LISTED { format!(" and {} more", known.len() - LISTED) } else { String::new() };
    format!("choose from {}{rest}", listed.join(", "))
}
