//! The date patterns of Java's `SimpleDateFormat`, which ARFF uses.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use crate::table::read::notes::quote;

pub struct DateFormat {
    pub pattern: String,
    /// The same for `strptime`, with each way to write an offset.
    formats: Vec<String>,
}

impl DateFormat {
    pub const DEFAULT: &str = "yyyy-MM-dd'T'HH:mm:ss";

    pub fn new(pattern: &str) -> Result<Self, String> {
        let (mut format, mut is_literal) = (String::new(), false);
        let characters: Vec<char> = pattern.chars().collect();
        for run in characters.chunk_by(|a, b| a == b) {
            let (letter, length) = (run[0], run.len());
            if letter == '\'' {
                format.push_str(&"'".repeat(length / 2));
                is_literal ^= length % 2 == 1;
            } else if is_literal || !letter.is_ascii_alphabetic() {
                format.push_str(&String::from_iter(run).replace('%', "%%"));
            } else {
                format.push_str(match (letter, length) {
                    ('y', 2) => "%y",
                    ('y', _) => "%Y",
                    ('M', 1 | 2) => "%m",
                    ('M', 3) => "%b",
                    ('M', _) => "%B",
                    ('d', _) => "%d",
                    ('E', ..=3) => "%a",
                    ('E', _) => "%A",
                    ('H', _) => "%H",
                    ('h', _) => "%I",
                    ('a', _) => "%p",
                    ('m', _) => "%M",
                    ('s', _) => "%S",
                    ('S', _) => "%f",
                    ('Z' | 'X', _) => "%z",
                    _ => return Err(format!("`{letter}` in the date format {} is not supported", quote(pattern))),
                });
            }
        }
        let mut formats = ["%z", "%:z", "Z"].map(|offset| format.replace("%z", offset)).to_vec();
        formats.dedup();
        Ok(Self { pattern: pattern.to_owned(), formats })
    }

    /// What the pattern leaves out is as on 1 January 1970. A moment with an offset is moved to UTC.
    pub fn parse(&self, text: &str) -> Option<DateTime> {
        let parts = self.formats.iter().find_map(|format| BrokenDownTime::parse(format, text).ok())?;
        let date =
            Date::new(parts.year().unwrap_or(1970), parts.month().unwrap_or(1), parts.day().unwrap_or(1)).ok()?;
        let time = if parts.hour().is_some() { parts.to_time().ok()? } else { Time::midnight() };
        let moment = parts.offset().unwrap_or(Offset::UTC).to_timestamp(date.to_datetime(time)).ok()?;
        Some(Offset::UTC.to_datetime(moment))
    }
}
