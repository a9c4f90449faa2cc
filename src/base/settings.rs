//! Settings that belong to a machine or a site and so stay out of workflows: the cluster, the remote cache.

use std::env;
use std::path::{Path, PathBuf};

use super::yaml::{self, Node};
use super::{Diagnostic, git_root};

/// The project's file, in the workflow's folder or above it, up to the git root.
pub const PROJECT_FILE: &str = ".labbook.yaml";
const SECTIONS: [&str; 2] = ["slurm", "remote"];

/// One section of the settings, from each of its two places.
#[derive(Debug, Default)]
pub struct Section {
    /// What the user set up on this machine.
    pub user: Option<Node>,
    /// What came with the project, perhaps from a stranger.
    pub project: Option<Node>,
}

/// The section `name` for the workflows in the folder `project`.
pub fn section(name: &str, project: &Path) -> Result<Section, Diagnostic> {
    let read = |path: Option<PathBuf>| {
        let Some(path) = path else { return Ok(None) };
        let root = Node::from_yaml(&path.display().to_string(), &yaml::read_text(&path)?)?;
        match root.entries()?.iter().find(|(key, _)| !SECTIONS.contains(&key.key())) {
            Some((key, _)) => Err(key.locate(Diagnostic::unknown("section", key.key(), SECTIONS))),
            None => Ok(root.get(name).cloned()),
        }
    };
    let named = env::var_os("LABBOOK_CONFIG").is_some_and(|path| !path.is_empty());
    Ok(Section {
        user: read(user_file().filter(|path| named || path.exists()))?,
        project: read(project_file(project))?,
    })
}

/// `$LABBOOK_CONFIG`, else `labbook/config.yaml` in `$XDG_CONFIG_HOME` or `~/.config`.
pub fn user_file() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let folder = || variable("XDG_CONFIG_HOME").or_else(|| Some(env::home_dir()?.join(".config")));
    variable("LABBOOK_CONFIG").or_else(|| Some(folder()?.join("labbook/config.yaml")))
}

fn project_file(project: &Path) -> Option<PathBuf> {
    let height = git_root(project).map_or(0, |(_, height)| height);
    let project = project.canonicalize().ok()?;
    project.ancestors().take(height + 1).map(|folder| folder.join(PROJECT_FILE)).find(|path| path.exists())
}
