//! A task's key: everything that its outputs depend on, and nothing else.
//!
//! | in the key | left out |
//! |---|---|
//! | the build | the host, the time, the thread count |
//! | the kind, and its parameters with defaults filled in | the stage's name, comments, the order of keys |
//! | the seed, if the kind draws random numbers | `resources` |
//! | the inputs' names and digests, and the gathered axes and labels | the labels that flow through |
//! | the bytes of its files, and its probe's answer | the paths of data files |
//!
//! So a rename or a move costs nothing, equal tasks run once, and a change that yields the same table stops there.

use crate::base::{BUILD, Digest, Hasher};
use crate::stages::Input;
use crate::table::Label;
use crate::workflow::Variant;

/// What the tasks of one group have in common.
pub fn of_inputs(over: &[String], inputs: &[Input]) -> Digest {
    let mut hasher = Hasher::new("inputs");
    hash_names(&mut hasher, over);
    for input in inputs {
        hash_names(hasher.bytes(&input.name), &input.axes);
        hasher.number(input.parts.len() as u64);
        for part in &input.parts {
            hash_labels(&mut hasher, &part.labels);
            hasher.digest(&part.digest);
        }
    }
    hasher.finish()
}

pub fn of_task(variant: &Variant, seed: u64, inputs: &Digest, files: &[Digest], probe: &str) -> Digest {
    let mut hasher = Hasher::new("task");
    hasher.bytes(BUILD).digest(&variant.digest).number(seed).digest(inputs).bytes(probe);
    files.iter().for_each(|file| _ = hasher.digest(file));
    hasher.finish()
}

/// Where a probe's last answer is kept, for commands that may not ask it again.
pub fn of_probe(probe: &str) -> Digest {
    Hasher::new("probe").bytes(probe).finish()
}

pub fn hash_names(hasher: &mut Hasher, names: &[String]) {
    hasher.number(names.len() as u64);
    names.iter().for_each(|name| _ = hasher.bytes(name));
}

pub fn hash_labels(hasher: &mut Hasher, labels: &[Label]) {
    for label in labels {
        match label.text() {
            Some(text) => hasher.bytes(text),
            None => hasher.number(u64::MAX),
        };
    }
}
