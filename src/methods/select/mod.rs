//! Feature selection: searches, and the evaluators that guide them.
