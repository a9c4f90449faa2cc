//! A program to run as a stage: what it depends on, and one run of it.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::FileOutput;
use super::exchange::{Folders, Format};
use super::imports;
use super::process::{self, Transcript};
use super::restore::Originals;
use crate::base::{Blame, Cancel, Diagnostic, Project};
use crate::stages::{Behaviour, Input, Outputs, Port, Ports, Stage, Task};
use crate::table::Table;

const PROBE_LIMIT: Duration = Duration::from_secs(120);

/// What it serialises enters the key, beside its files' bytes and its probe's answer.
#[derive(Clone, Default, Serialize)]
pub struct Program {
    pub argv: Vec<String>,
    /// Relative to the workflow's folder.
    pub files: Vec<String>,
    pub params: Map<String, Value>,
    #[serde(serialize_with = "output_names")]
    pub ports: Ports,
    pub format: Format,
    pub target: Option<String>,
    /// A plugin's folder.
    pub home: Option<String>,
    #[serde(skip)]
    pub probe: Vec<String>,
    #[serde(skip)]
    pub timeout: Option<Timeout>,
    #[serde(skip)]
    pub varies: bool,
    #[serde(skip)]
    pub learns_from_target: bool,
}

fn output_names<S: serde::Serializer>(ports: &Ports, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(ports.outputs.iter().map(|port| (&port.name, &port.extension)))
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "String")]
pub struct Timeout(Duration);

impl TryFrom<Value> for Timeout {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let spelled = || Some(written.as_str()?.parse::<jiff::SignedDuration>().ok()?.as_secs_f64());
        let duration = written.as_f64().or_else(spelled).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let wrong = || format!("expected seconds above 0, or a time such as `90s`, `10m` or `2h`, found {written}");
        duration.filter(|duration| !duration.is_zero()).map(Self).ok_or_else(wrong)
    }
}

impl Program {
    /// Completes the list of files with those that the arguments name and those load, and gives the key.
    pub fn settle(&mut self, project: &Project) -> Result<Vec<u8>, Diagnostic> {
        if self.argv.first().is_none_or(String::is_empty) {
            return Err(Diagnostic::usage("`argv` is needed")
                .about("argv")
                .help("name the program and its arguments, as in `argv: [python3, clean.py]`"));
        }
        let named = named_files(&self.argv, project);
        let loaded = named.iter().flat_map(|file| {
            // With `-m`, Python starts from the working folder, and else from the script's.
            let is_module = self.argv.iter().any(|word| word == "-m");
            let root = Path::new(file).parent().filter(|_| !is_module).unwrap_or(Path::new(""));
            imports::loaded_by(Path::new(file), root, project)
        });
        let is_new = |path: &PathBuf| !self.files.iter().chain(&named).any(|listed| path.starts_with(listed));
        let loaded: Vec<String> = loaded.filter(is_new).map(|path| path.to_string_lossy().into_owned()).collect();
        self.files.extend(named.into_iter().chain(loaded));
        self.files.sort();
        self.files.dedup();
        Ok(serde_json::to_vec(self).expect("plain data"))
    }

    /// Runs it on what is in `folders`, then calls `collect` for the outputs.
    pub fn execute<T>(
        &self,
        task: &Task,
        folders: &Folders,
        collect: impl FnOnce() -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        task.progress.advance(0)?;
        let places = [("LABBOOK_IN", folders.given.path()), ("LABBOOK_OUT", folders.made.path())];
        let mut command = self.command(&self.argv, task.folder, &places)?;
        command.env("LABBOOK_SEED", task.seed.to_string());
        let (mut transcript, limit) =
            (Transcript::logged(folders.log.as_deref()), self.timeout.map(|timeout| timeout.0));
        process::run(&mut command, &self.argv[0], limit, &|| task.progress.advance(0).is_err(), &mut transcript)?;
        collect().map_err(|error| transcript.explain(error.blaming(Blame::Failure)))
    }

    fn command(&self, argv: &[String], folder: &Path, places: &[(&str, &Path)]) -> Result<Command, Diagnostic> {
        let folder = std::path::absolute(folder).map_err(|cause| Diagnostic::io("find", folder, cause))?;
        let mut command = Command::new(if argv[0].contains('/') { folder.join(&argv[0]) } else { (&argv[0]).into() });
        command.args(argv[1..].iter().map(|word| expand(word, places))).envs(places.iter().copied());
        // Python trusts its bytecode by a time in whole seconds, and orders sets by a random hash.
        command.env("PYTHONDONTWRITEBYTECODE", "1").env("PYTHONHASHSEED", "0").env("PWD", &folder);
        command.envs(self.home.as_ref().map(|home| ("LABBOOK_PLUGIN", folder.join(home)))).current_dir(folder);
        Ok(command)
    }
}

impl Stage for Program {
    fn ports(&self) -> Ports {
        self.ports.clone()
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour {
            over: Some(false),
            learns_from_target: self.learns_from_target,
            uses_seed: true,
            files: self.files.clone(),
            runs_code: true,
            probe: (!self.probe.is_empty()).then(|| json!([self.home, self.probe]).to_string()),
            varies: self.varies,
            heavy: true,
            ..Behaviour::default()
        }
    }

    fn probe(&self, folder: &Path, cancel: &Cancel) -> Result<String, Diagnostic> {
        let (mut command, mut transcript) = (self.command(&self.probe, folder, &[])?, Transcript::default());
        process::run(&mut command, &self.probe[0], Some(PROBE_LIMIT), &|| cancel.is_cancelled(), &mut transcript)
            .map_err(|error| error.within("the version probe"))?;
        Ok(transcript.text().trim().to_owned())
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let folders = Folders::new(task)?;
        folders.given.write_parameters(&self.params)?;
        let mut tables = Vec::new();
        for input in task.inputs {
            tables.extend(table_or_files(task, input, &folders)?.map(|table| (input.name.as_str(), table)));
        }
        folders.given.write_tables(&tables, self.format)?;
        self.execute(task, &folders, || self.collect(task, &folders, &Originals::new(&tables)))
    }
}

impl Program {
    fn collect(&self, task: &Task, folders: &Folders, originals: &Originals) -> Result<Outputs, Diagnostic> {
        let (mut outputs, mut absent_target) = (Outputs::new(), self.target.as_deref());
        for Port { name, extension, .. } in &self.ports.outputs {
            let table = match extension {
                Some(extension) => folders.made.read_file(name, extension)?.to_table()?,
                None => {
                    let returned = folders.made.read_table(name, self.format, &originals.columns())?;
                    let table = originals.restore(returned, self.target.as_deref(), &|note| task.note(note))?;
                    absent_target = absent_target.filter(|target| table.find(target).is_none());
                    table
                }
            };
            outputs = outputs.with(name, table);
        }
        match absent_target {
            Some(name) => {
                Err(Diagnostic::unknown("column", name, outputs.0.iter().flat_map(|made| made.table.names())))
            }
            None => Ok(outputs),
        }
    }
}

/// An input's table. If the input is another script's file, it is written out instead, once for each gathered branch.
fn table_or_files(task: &Task, input: &Input, folders: &Folders) -> Result<Option<Table>, Diagnostic> {
    for part in &input.parts {
        let Some(file) = FileOutput::from_table(&task.load(part)?) else { return task.stack(input).map(Some) };
        folders.given.write_bytes(&FileOutput::branch_name(&input.name, &part.labels, &file.extension), &file.bytes)?;
    }
    input.parts.is_empty().then(|| task.stack(input)).transpose()
}

/// An output as it is declared: `name` for a table, `name.extension` for a file.
pub fn output_port(written: &str, help: &str) -> Result<Port, Diagnostic> {
    let (name, extension) = written.split_once('.').map_or((written, None), |(name, rest)| (name, Some(rest)));
    if extension.is_some_and(|extension| !FileOutput::is_extension(extension)) {
        return Err(Diagnostic::usage(format!("`{written}` cannot name an output"))
            .about(written)
            .help("write `name` for a table, or `name.extension` for a file"));
    }
    let extension = extension.filter(|extension| !Format::ALL.map(Format::extension).contains(extension));
    Ok(Port { extension: extension.map(str::to_owned), ..Port::new(name.to_owned(), help.to_owned()) })
}

pub fn check_outputs(outputs: &[Port]) -> Result<(), Diagnostic> {
    let mut seen = rustc_hash::FxHashSet::default();
    match outputs.iter().find(|port| !seen.insert(port.name.to_lowercase())) {
        Some(port) => Err(Diagnostic::usage(format!("two outputs are named `{}`", port.name)).about("outputs")),
        None if outputs.is_empty() => Err(Diagnostic::usage("a stage needs an output").about("outputs")),
        None => Ok(()),
    }
}

/// Splits `--option=value` before its value.
pub fn split_option(word: &str) -> (&str, &str) {
    word.split_at(word.find('=').filter(|_| word.starts_with('-')).map_or(0, |at| at + 1))
}

/// Fills in `$LABBOOK_IN/` or `$LABBOOK_OUT/` at the start of a word. All else stays as it is written.
fn expand(word: &str, places: &[(&str, &Path)]) -> OsString {
    let (option, value) = split_option(word);
    let filled = places
        .iter()
        .find_map(|(name, place)| Some(place.join(value.strip_prefix('$')?.strip_prefix(name)?.strip_prefix('/')?)));
    filled.map_or_else(|| word.into(), |path| [option.as_ref(), path.as_os_str()].into_iter().collect())
}

/// The project's files among the arguments, so that editing a script reruns it even if nobody listed it.
fn named_files(argv: &[String], project: &Project) -> Vec<String> {
    let mut files = Vec::new();
    for (at, word) in argv.iter().enumerate() {
        let mut path = Path::new(split_option(word).1).to_owned();
        if at > 0 && argv[at - 1] == "-m" {
            let package = word.split('.').next().unwrap_or_default();
            let is_package = |marker: &str| project.is_file(Path::new(package).join(marker));
            if ["__init__.py", "__main__.py"].into_iter().any(is_package) && !package.is_empty() {
                files.push(package.to_owned());
                continue;
            }
            let module = word.replace('.', "/") + ".py";
            path = if project.is_file(&module) { module.into() } else { path };
        }
        if path.is_absolute() {
            // Only the script itself: a later absolute path is more often a place to write to.
            let Some(relative) = project.place_inside(&path).filter(|_| files.is_empty()) else { continue };
            path = relative;
        }
        // The interpreter of a virtual environment belongs to the machine.
        let is_interpreter = || at == 0 && project.is_file(path.with_file_name("../pyvenv.cfg"));
        if project.is_file(&path) && !is_interpreter() {
            let parts = path.components().filter(|part| *part != Component::CurDir);
            files.push(parts.collect::<PathBuf>().to_string_lossy().into_owned());
        }
    }
    files
}
