//! Where a workflow lives, and what reading it asked of the file system.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A stage looks at files only through this while it is settled, so that a later run can tell, without reading the
/// workflow again, whether it would come out the same.
pub struct Project<'a> {
    /// The folder of the workflow file, which its paths are relative to.
    pub folder: &'a Path,
    answers: RefCell<FxHashMap<Question, Answer>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Question {
    IsFile(PathBuf),
    PlaceInside(PathBuf),
    Text(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    No,
    Yes,
    Place(PathBuf),
    Text(Arc<str>),
}

impl<'a> Project<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self { folder, answers: RefCell::default() }
    }

    pub fn is_file(&self, path: impl Into<PathBuf>) -> bool {
        self.ask(Question::IsFile(path.into())) == Answer::Yes
    }

    /// An absolute path as a path from the folder, if it leads to something below that.
    pub fn place_inside(&self, path: &Path) -> Option<PathBuf> {
        if let Answer::Place(place) = self.ask(Question::PlaceInside(path.to_owned())) { Some(place) } else { None }
    }

    /// The content of a script, or of another small file.
    pub fn text(&self, path: &Path) -> Option<Arc<str>> {
        if let Answer::Text(text) = self.ask(Question::Text(path.to_owned())) { Some(text) } else { None }
    }

    fn ask(&self, question: Question) -> Answer {
        self.answers.borrow_mut().entry(question).or_insert_with_key(|question| question.answer(self.folder)).clone()
    }

    pub fn into_answers(self) -> Vec<(Question, Answer)> {
        self.answers.into_inner().into_iter().collect()
    }
}

impl Question {
    pub fn answer(&self, folder: &Path) -> Answer {
        let inside =
            |path: &Path| Some(path.canonicalize().ok()?.strip_prefix(folder.canonicalize().ok()?).ok()?.to_owned());
        let text = |path| Some(String::from_utf8_lossy(&std::fs::read(folder.join(path)).ok()?).into());
        match self {
            Self::IsFile(path) => folder.join(path).is_file().then_some(Answer::Yes),
            Self::PlaceInside(path) => inside(path).map(Answer::Place),
            Self::Text(path) => text(path).map(Answer::Text),
        }
        .unwrap_or(Answer::No)
    }
}

/// The root of the git work tree that holds `folder`, as an absolute path, and how many folders up it is.
pub fn git_root(folder: &Path) -> Option<(PathBuf, usize)> {
    let folder = folder.canonicalize().ok()?;
    let (height, root) = folder.ancestors().enumerate().find(|(_, ancestor)| ancestor.join(".git").exists())?;
    Some((root.to_owned(), height))
}
