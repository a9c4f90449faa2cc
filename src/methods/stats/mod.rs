//! Statistics for comparing treatments: ranks, Friedman's test and its post-hoc tests, Pareto fronts, stability.

pub mod distributions;
pub mod friedman;
pub mod pareto;
mod ranks;
pub mod stability;
pub mod wilcoxon;

/// NaN for no values.
pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The sample standard deviation; NaN for fewer than two values.
pub fn standard_deviation(values: &[f64]) -> f64 {
    match values {
        [] | [_] => f64::NAN,
        // Their mean may be off in the last bit, which would show as a spread.
        [first, rest @ ..] if rest.iter().all(|value| value == first) => 0.0,
        _ => {
            let centre = mean(values);
            let squares: f64 = values.iter().map(|value| (value - centre) * (value - centre)).sum();
            (squares / (values.len() - 1) as f64).sqrt()
        }
    }
}
