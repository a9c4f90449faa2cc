//! Tests through the real binary. They share one executable, because linking is most of a test build.

mod support;

// One module for each topic.
mod arff;

mod classify;
mod file_peers;

mod preparing;

mod reading;

mod incremental;
mod language;
mod publishing;
mod receipts;
mod remote;
mod reviewing;
mod scripts;

mod selection;
mod shipped;
mod slurm;

mod statistics;

mod survey;

mod tables;

mod docs;
mod faults;
mod limits;
mod parsers;
mod report;
mod structure;
mod workbooks;
