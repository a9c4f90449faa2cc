//! The NPS study: scores, distances between clients, their dendrogram, HAMIS, and action rules.
//!
//! The method is that of Kuang, Raś and Daniel, "Hierarchical Agglomerative Method for Improving NPS" (2015).

pub mod distance;
pub mod hamis;
pub mod linkage;
pub mod nps;
pub mod pool;
pub mod rules;
