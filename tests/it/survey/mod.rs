//! The NPS study.

mod answers;
mod awkward;
mod rules;
mod study;
