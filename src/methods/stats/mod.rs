//! Comparing treatments: significance tests and Pareto fronts.
