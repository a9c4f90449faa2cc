//! How cells are spelled in text files. The CSV writer and reader share it, so that what one writes the other reads.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizerBorrowed;

/// The usual spellings of a missing cell. From [`FIRST_DOUBTFUL`] on they may also be real categories.
pub const MARKERS: [&str; 24] = [
    "", "?", "NaN", "nan", "NAN", "NaT", "NULL", "<NA>", "\\N", "#N/A", "NA", "N/A", "n/a", "na", "N.A.", "n.a.",
    "null", "Null", "None", "-", "--", "–", "—", ".",
];
pub const FIRST_DOUBTFUL: usize = 10;

/// The position in [`MARKERS`].
pub fn marker(text: &str) -> Option<usize> {
    if text.len() > 4 { None } else { MARKERS.iter().position(|marker| *marker == text) }
}

/// Evens out what a reader cannot see: spaces at the ends, no-break spaces, and accents stored apart from letters.
pub fn tidy(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.is_ascii() {
        return text.into();
    }
    let composed = ComposingNormalizerBorrowed::new_nfc().normalize(text);
    const NO_BREAK: [char; 2] = ['\u{A0}', '\u{202F}'];
    if composed.contains(NO_BREAK) { composed.replace(NO_BREAK, " ").into() } else { composed }
}

/// Whether the text needs a `'` in front: a spreadsheet would take it for a formula, or [`tidy`] would change it.
/// Apostrophes that it starts with do not count, so that adding one can be undone.
pub fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    let is_number = || text.parse::<f64>().is_ok_and(f64::is_finite);
    tidy(text) != text || (text.len() > 1 && text.starts_with(['=', '+', '-', '@']) && !is_number())
}

/// Whether the text needs quotes. A spreadsheet may split at other separators than ours, a bare `#` may start a
/// comment, and a bare marker, `NA` included, may be taken for a gap.
pub fn needs_quotes(text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t' | b'|'))
        || text.trim() != text
        || text.starts_with('#')
        || marker(text).is_some_and(|marker| marker <= FIRST_DOUBTFUL)
}
