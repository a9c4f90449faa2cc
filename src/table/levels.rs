//! A list of distinct texts, in order of first appearance.

use std::sync::Arc;

use rustc_hash::FxHashMap;

/// Gives each distinct text the next code.
#[derive(Default)]
pub struct Levels {
    names: Vec<String>,
    codes: FxHashMap<String, u32>,
}

impl Levels {
    pub fn new(names: &[String]) -> Self {
        let mut levels = Self::default();
        for name in names {
            levels.code(name);
        }
        levels
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.codes.get(name).copied()
    }

    pub fn code(&mut self, name: &str) -> u32 {
        self.find(name).unwrap_or_else(|| {
            let code = self.names.len() as u32;
            self.names.push(name.to_owned());
            self.codes.insert(name.to_owned(), code);
            code
        })
    }

    pub fn finish(self) -> Arc<[String]> {
        self.names.into()
    }
}
