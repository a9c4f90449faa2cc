//! Pure computation on plain columns. Nothing here reads a file or knows of a workflow.

pub mod data;

pub mod fill;

pub mod groups;

pub mod learn;

pub mod random;

pub mod select;

pub mod stats;

pub mod survey;

pub mod vectors;
