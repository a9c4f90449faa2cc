//! A list of distinct texts, in order of first appearance.

use std::sync::Arc;

use arrow_array::LargeStringArray;
use rustc_hash::FxHashMap;

use super::Values;
use crate::methods::data::MISSING;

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

    pub fn names(&self) -> &[String] {
        &self.names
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

    /// Codes into `levels` as codes into these; missing where a level is not among these.
    pub fn recode(&self, codes: &[u32], levels: &[String]) -> Vec<u32> {
        let recoded: Vec<u32> = levels.iter().map(|level| self.find(level).unwrap_or(MISSING)).collect();
        codes.iter().map(|&code| recoded.get(code as usize).copied().unwrap_or(MISSING)).collect()
    }

    /// The texts as a category with these levels first.
    pub fn encode(mut self, texts: &LargeStringArray) -> Values {
        let codes: Vec<u32> = texts.iter().map(|text| text.map_or(MISSING, |text| self.code(text))).collect();
        Values::Category { codes: codes.into(), levels: self.finish() }
    }

    pub fn finish(self) -> Arc<[String]> {
        self.names.into()
    }
}
