//! The choice of a search, as the `search` parameter writes it. The defaults are WEKA's.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Ranker;
use crate::base::Diagnostic;
use crate::methods::learn::FoldCount;

const PATIENCE: NonZeroUsize = NonZeroUsize::new(5).unwrap();

/// How subsets of columns are tried.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Search {
    /// Changes one column at a time, and goes back to a recent runner-up when that does not help.
    BestFirst(BestFirst),
    /// Changes one column at a time, for as long as that helps.
    Greedy(Greedy),
    /// A forward best-first search among the columns that are best alone, for wide tables.
    LinearForward(LinearForward),
    /// A simple genetic algorithm.
    Genetic(Genetic),
    /// A geometric particle swarm.
    Pso(Pso),
    /// Evolves subsets towards high merit and few columns, keeping the best in every region of that trade-off.
    Enora(Evolution),
    /// Evolves subsets towards high merit and few columns, keeping those that the fewest layers of others beat on both.
    Nsga2(Evolution),
    /// Scores each column by itself and keeps the best.
    Ranker(Ranker),
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BestFirst {
    /// Whether columns are added, removed or both.
    pub direction: Direction,
    /// Stop after this many rounds without an improvement.
    pub patience: NonZeroUsize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Start with no column, and add.
    Forward,
    /// Start with every column, and remove.
    Backward,
    /// Start with no column, and add or remove.
    Both,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Greedy {
    /// Whether columns are added or removed.
    pub direction: OneWay,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OneWay {
    /// Start with no column, and add.
    #[default]
    Forward,
    /// Start with every column, and remove.
    Backward,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LinearForward {
    /// How many of the best columns are candidates.
    pub k: NonZeroUsize,
    /// Whether more columns become candidates as the subset grows.
    pub window: Window,
    /// Try removing a column after each addition.
    pub floating: bool,
    /// Stop after this many rounds without an improvement.
    pub patience: NonZeroUsize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Window {
    /// Only the best `k` columns are ever tried.
    FixedSet,
    /// Each column that is chosen lets the next best one in.
    FixedWidth,
}

/// Declares the settings of a search with a population, which all begin with those of its [`Budget`].
macro_rules! population_search {
    ($name:ident, $population:literal, $generations:literal $(, $(#[$doc:meta])* $chance:ident = $default:literal)*) => {
        #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            /// How many subsets make a generation.
            pub population: usize,
            /// How many generations follow the first, random one.
            pub generations: usize,
            /// How many independent searches to make. The best of their winners is selected.
            pub runs: usize,
            /// The folds on which a wrapper compares the runs' winners. Without it, they keep their merits.
            pub final_folds: Option<FoldCount>,
            $($(#[$doc])* pub $chance: f64,)*
        }

        impl Default for $name {
            fn default() -> Self {
                let (population, generations) = ($population, $generations);
                Self { population, generations, runs: 1, final_folds: None, $($chance: $default,)* }
            }
        }

        impl $name {
            fn budget(&self) -> Budget {
                let Self { population, generations, runs, final_folds, .. } = *self;
                Budget { population, generations, runs, final_folds }
            }

            fn settle(&mut self, has_folds: bool) -> Result<(), Diagnostic> {
                self.final_folds = self.final_folds.filter(|_| has_folds);
                $(within(stringify!($chance), self.$chance, 0.0..=1.0)?;)*
                self.budget().check()
            }
        }
    };
}

population_search!(
    Genetic, 20, 20,
    /// The chance that two parents exchange columns.
    crossover = 0.6,
    /// The chance that a child gains or loses any one column.
    mutation = 0.033
);
population_search!(
    Pso, 20, 20,
    /// The chance that a particle keeps its own choice of a column.
    inertia = 0.33,
    /// The chance that it follows the swarm's leader. Otherwise it follows its own best subset.
    social = 0.33,
    /// The chance that it then gains or loses any one column.
    mutation = 0.01
);
population_search!(Evolution, 100, 10);

/// How much work a search with a population does.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub population: usize,
    pub generations: usize,
    pub runs: usize,
    pub final_folds: Option<FoldCount>,
}

impl Search {
    /// `Some` for the searches that have a population, which are those that draw random numbers.
    pub fn budget(&self) -> Option<Budget> {
        match self {
            Self::Genetic(settings) => Some(settings.budget()),
            Self::Pso(settings) => Some(settings.budget()),
            Self::Enora(settings) | Self::Nsga2(settings) => Some(settings.budget()),
            _ => None,
        }
    }

    /// Checks the settings, and drops `final_folds` unless the evaluator `has_folds`.
    pub fn settle(&mut self, has_folds: bool) -> Result<(), Diagnostic> {
        match self {
            Self::Genetic(settings) => settings.settle(has_folds),
            Self::Pso(settings) if settings.inertia + settings.social > 1.0 => {
                Err(Diagnostic::usage("`inertia` and `social` add up to more than 1").about("pso"))
            }
            Self::Pso(settings) => settings.settle(has_folds),
            Self::Enora(settings) | Self::Nsga2(settings) => settings.settle(has_folds),
            Self::Ranker(Ranker { threshold: Some(threshold), .. }) if !threshold.is_finite() => {
                Err(Diagnostic::usage("`threshold` must be a finite number").about("threshold"))
            }
            _ => Ok(()),
        }
    }
}

impl Budget {
    fn check(&self) -> Result<(), Diagnostic> {
        within("population", self.population, 2..=100_000)?;
        within("generations", self.generations, 0..=1_000_000)?;
        within("runs", self.runs, 1..=10_000)
    }
}

/// An error unless the setting called `name` is in its `range`.
pub fn within<T: PartialOrd + std::fmt::Display>(
    name: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), Diagnostic> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Diagnostic::usage(format!("`{name}` must be from {} to {}, not {value}", range.start(), range.end()))
        .about(name))
}

impl Default for Search {
    fn default() -> Self {
        Self::BestFirst(BestFirst::default())
    }
}

impl Default for BestFirst {
    fn default() -> Self {
        Self { direction: Direction::Forward, patience: PATIENCE }
    }
}

impl Default for LinearForward {
    fn default() -> Self {
        Self {
            k: const { NonZeroUsize::new(50).unwrap() },
            window: Window::FixedSet,
            floating: false,
            patience: PATIENCE,
        }
    }
}
