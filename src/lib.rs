//! labbook runs data experiments that are described in a YAML file.
//!
//! The modules are layers: each uses only those listed before it.

pub mod base;

pub mod methods;

pub mod table;

pub mod store;

pub mod stages;

pub mod workflow;

pub mod engine;

pub mod review;

pub mod cli;
