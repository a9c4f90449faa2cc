//! The project's own files that a Python or R script loads, so that editing one reruns it though nobody listed it.
//!
//! Nothing is executed: the text is searched for `import` statements and for calls of `source`. A false find only adds
//! a file that exists, and a name that is computed at run time still needs `files`.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use crate::base::Project;

/// All that `script` loads, directly or not. Python looks for modules in `root`.
pub fn loaded_by(script: &Path, root: &Path, project: &Project) -> BTreeSet<PathBuf> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![script.to_owned()]);
    while let Some(file) = pending.pop() {
        let text = || project.text(&file).unwrap_or_default();
        let candidates = match file.extension().and_then(|extension| extension.to_str()) {
            Some("py") => imported(&text(), root, file.parent().unwrap_or(root)),
            Some("R" | "r") => sourced(&text()),
            _ => continue,
        };
        pending.extend(candidates.into_iter().filter(|path| project.is_file(path) && found.insert(path.clone())));
    }
    found
}

/// The files that the imports of a module in `folder` may mean.
fn imported(text: &str, root: &Path, folder: &Path) -> Vec<PathBuf> {
    let code = text.lines().map(|line| line.split('#').next().unwrap_or_default());
    let (mut statements, mut files) = (code.flat_map(|line| line.split([';', ':'])).map(str::trim), Vec::new());
    while let Some(first) =
        statements.find(|statement| statement.starts_with("import ") || statement.starts_with("from "))
    {
        let mut statement = first.to_owned();
        let goes_on =
            |statement: &str| statement.ends_with('\\') || (statement.contains("import (") && !statement.contains(')'));
        while let Some(more) = goes_on(&statement).then(|| statements.next()).flatten() {
            statement.extend([" ", more]);
        }
        let Some((from, names)) =
            statement.split_once("import ").filter(|(from, _)| from.is_empty() || from.ends_with([' ', '.']))
        else {
            continue;
        };
        let package = from.trim_start_matches("from").trim();
        let dots = package.len() - package.trim_start_matches('.').len();
        let Some(base) = dots.checked_sub(1).map_or(Some(root), |up| folder.ancestors().nth(up)) else { continue };
        for name in
            names.split(',').filter_map(|name| name.split([' ', '\t', '(', ')', '\\']).find(|word| !word.is_empty()))
        {
            let mut path = base.to_owned();
            for part in package.split('.').chain(name.split('.')).filter(|part| is_identifier(part)) {
                path.push(part);
                files.extend([path.with_extension("py"), path.join("__init__.py")]);
            }
        }
    }
    files
}

fn is_identifier(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

/// R takes these paths from the folder that it runs in.
fn sourced(text: &str) -> Vec<PathBuf> {
    let path = |call: &str| {
        let argument = call.trim_start().trim_start_matches("file").trim_start_matches([' ', '=']);
        let path = Path::new(argument.strip_prefix(['"', '\''])?.split(['"', '\'']).next()?);
        let is_below = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        is_below.then(|| path.components().filter(|part| *part != Component::CurDir).collect())
    };
    text.split("source(").skip(1).filter_map(path).collect()
}
