//! Files as they were at a revision, from the `git` program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::base::Diagnostic;

pub struct Revision {
    folder: PathBuf,
    /// An object's hexadecimal name, so that what the user typed is never part of a path or an option.
    tree: String,
}

impl Revision {
    /// The revision that git calls `name`, in the repository that holds `folder`.
    pub fn resolve(folder: &Path, name: &str) -> Result<Self, Diagnostic> {
        let object = |name: &str| {
            let output = git(folder, ["rev-parse", "--verify", "--quiet", "--end-of-options", name].map(Into::into))?;
            let found = String::from_utf8_lossy(&output.stdout).trim().to_owned();
            let is_found = output.status.success() && found.bytes().all(|digit| digit.is_ascii_hexdigit());
            is_found.then_some(found).ok_or_else(|| match String::from_utf8_lossy(&output.stderr).trim() {
                "" if name == "HEAD" => Diagnostic::usage("the repository has no commit yet"),
                "" => Diagnostic::usage(format!("git knows no revision `{name}`")),
                cause => Diagnostic::usage(format!("git cannot find `{name}`"))
                    .note(cause)
                    .help("`diff` compares commits, so keep the study in a git repository"),
            })
        };
        Ok(Self { folder: folder.to_owned(), tree: object(&format!("{}^{{tree}}", object(name)?))? })
    }

    /// The file at `path`, relative to the folder, if the revision has it.
    pub fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, Diagnostic> {
        let mut object = OsString::from(format!("{}:.", self.tree));
        path.iter().for_each(|part| object.extend(["/".as_ref(), part]));
        let output = git(&self.folder, ["cat-file".into(), "blob".into(), object])?;
        Ok(output.status.success().then_some(output.stdout))
    }
}

fn git(folder: &Path, arguments: impl IntoIterator<Item = OsString>) -> Result<Output, Diagnostic> {
    let output = Command::new("git").arg("-C").arg(folder).args(arguments).stdin(Stdio::null()).output();
    output
        .map_err(|error| Diagnostic::usage(format!("cannot start `git`: {error}")).help("`diff` needs git on the PATH"))
}
