//! `labbook init`

mod classes;
mod profile;
mod survey;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Exit, terminal};
use crate::base::{Blame, Diagnostic, folder_of};
use crate::review::lock;
use crate::stages::Registry;
use crate::table::read::{self, Notes, Options};
use crate::workflow::Workflow;
use profile::Profile;

/// Write a commented study for your own table, ready to run
///
/// It also adds the lines that labbook needs to `.gitignore` and `.gitattributes`. It overwrites nothing.
#[derive(clap::Args)]
pub struct Init {
    /// The table: CSV, TSV, ARFF, Parquet or Excel
    data: PathBuf,
    /// The column to predict
    #[arg(long, short, value_name = "COL")]
    target: Option<String>,
    /// The table is a customer survey: find what turns detractors into promoters
    #[arg(long)]
    nps: bool,
    /// The survey's overall score [default: found by its name]
    #[arg(long, value_name = "COL", requires = "nps", conflicts_with = "target")]
    score: Option<String>,
    /// The survey's column of clients [default: found by its name]
    #[arg(long, value_name = "COL", requires = "nps")]
    client: Option<String>,
    /// The workflow file to write
    #[arg(long, short, value_name = "FILE", default_value = "study.yaml")]
    out: PathBuf,
}

/// A workflow, and the guesses in it that the user should check.
struct Draft {
    text: String,
    notes: Vec<String>,
}

impl Init {
    pub fn execute(self) -> Result<Exit, Diagnostic> {
        if self.out.symlink_metadata().is_ok() {
            let error = Diagnostic::usage(format!("{} exists already", self.out.display()));
            return Err(error.help("name another file with `--out`"));
        }
        let data = self.data.canonicalize().map_err(|e| Diagnostic::io("read", &self.data, e).blaming(Blame::Usage))?;
        let options = Options { target: self.target.clone().filter(|_| !self.nps), ..Options::default() };
        let table = read::read(&|| Ok(Box::new(File::open(&data)?)), &options, &mut Notes::default())
            .map_err(|error| error.within(self.data.display()).blaming(Blame::Usage))?;
        let (folder, profiles) = (folder_of(&self.out), Profile::all(&table));
        let path = quoted(&relative(&self.data, folder)?);
        let Draft { text, notes } = match self.nps {
            true => survey::study(&path, &profiles, self.score.or(self.target).as_deref(), self.client.as_deref())?,
            false => classes::study(&path, &profiles)?,
        };
        Workflow::parse(&self.out, &text, &[], &Registry::default())?;
        let written = fs::create_dir_all(folder).and_then(|()| File::create_new(&self.out)?.write_all(text.as_bytes()));
        written.map_err(|error| Diagnostic::io("write", &self.out, error))?;
        add_lines(&folder.join(".gitignore"), &["/cache/", ".labbook-partial-*"])?;
        add_lines(&folder.join(".gitattributes"), &["/*.lock text eol=lf", "/results/**/*.csv text eol=lf"])?;
        let (out, summary) = (self.out.display(), read::summary(&table));
        for line in [format!("read {summary}")].iter().chain(&notes) {
            terminal::say(crate::table::escape_terminal(line));
        }
        terminal::say(format!("wrote {out}\nnext: labbook run {out}"));
        Ok(Exit::Done)
    }
}

/// `data` as seen from `folder`, which keeps the study working wherever it is cloned or unpacked.
fn relative(data: &Path, folder: &Path) -> Result<String, Diagnostic> {
    let resolve = |path: &Path| {
        path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(|e| Diagnostic::io("read", path, e))
    };
    let (whole, folder) = (resolve(folder_of(data))?.join(data.file_name().unwrap_or_default()), resolve(folder)?);
    let climb = folder.ancestors().enumerate().find_map(|(up, base)| Some((up, whole.strip_prefix(base).ok()?)));
    Ok(match climb {
        Some((up, rest)) if up + 1 < folder.components().count() => "../".repeat(up) + &rest.to_string_lossy(),
        _ => whole.to_string_lossy().into_owned(),
    })
}

/// The user's text as a YAML value that is not taken for a param.
fn quoted(text: &str) -> String {
    let name = text.trim_start_matches('$');
    let is_name = name.starts_with(|first: char| first.is_alphabetic() || first == '_');
    let is_param = name != text && is_name && crate::workflow::is_valid_name(name);
    lock::json(&if is_param { format!("${text}") } else { text.to_owned() }.into())
}

fn quoted_list(columns: &[&Profile]) -> String {
    format!("[{}]", columns.iter().map(|column| quoted(column.name)).collect::<Vec<_>>().join(", "))
}

fn listed_columns(columns: &[Profile]) -> String {
    const LISTED: usize = 30;
    let rest = if columns.len() > LISTED { format!(" and {} more", columns.len() - LISTED) } else { String::new() };
    format!("the table has {}{rest}", quoted_list(&Vec::from_iter(columns.iter().take(LISTED))))
}

/// Appends those of the lines that the file lacks.
fn add_lines(path: &Path, lines: &[&str]) -> Result<(), Diagnostic> {
    let old = String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    let lacking: Vec<&str> = lines.iter().copied().filter(|line| !old.lines().any(|old| old == *line)).collect();
    if lacking.is_empty() {
        return Ok(());
    }
    let text = format!("{}# labbook\n{}\n", if old.is_empty() { "" } else { "\n" }, lacking.join("\n"));
    let file = File::options().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| Diagnostic::io("write", path, error))
}
