//! Tests through the real binary. They share one executable, because linking is most of a test build.

mod support;

// One module for each topic.
mod arff;

mod preparing;

mod reading;

mod selection;
mod tables;
