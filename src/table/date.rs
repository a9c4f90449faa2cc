//! Dates. A table holds them as ISO 8601 text, so one moment has one spelling whatever file it came from.

use jiff::civil::{DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::DateTimePrinter;
use jiff::{Timestamp, tz::Offset};

/// What the user is told about a column of dates.
pub const REMARK: &str = "dates are not learned from, unless `types` makes them numbers";

/// `2024-01-31`, or `2024-01-31T09:30:00` if it is not midnight.
pub fn iso(moment: DateTime) -> String {
    let mut text = String::new();
    push_iso(moment, &mut text);
    text
}

pub fn push_iso(moment: DateTime, text: &mut String) {
    let printer = DateTimePrinter::new();
    // Printing to a string cannot fail.
    let _ = match moment.time() == Time::midnight() {
        true => printer.print_date(&moment.date(), text),
        false => printer.print_datetime(&moment, text),
    };
}

/// The moment in UTC, if it lies between the years -9999 and 9999.
pub fn from_unix_nanoseconds(nanoseconds: i128) -> Option<DateTime> {
    let range = Timestamp::MIN.as_nanosecond()..=Timestamp::MAX.as_nanosecond();
    let moment = range.contains(&nanoseconds).then(|| Timestamp::from_nanosecond(nanoseconds).ok())??;
    Some(Offset::UTC.to_datetime(moment))
}

/// Days since the start of 1970, with the time as a fraction.
pub fn days(moment: DateTime) -> f64 {
    moment.duration_since(jiff::civil::date(1970, 1, 1).into()).as_secs_f64() / 86_400.0
}

/// A date in a usual spelling, with or without a time. One with an offset is moved to UTC.
/// `day_first` decides `01/02/2024`; with points, the day is always first.
pub fn parse(text: &str, day_first: bool) -> Option<DateTime> {
    const DATES: [&str; 11] = [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y.%m.%d",
        "%d.%m.%Y",
        "%d %b %Y",
        "%d %B %Y",
        "%d-%b-%Y",
        "%b %d, %Y",
        "%B %d, %Y",
        "%b %d %Y",
        "%d-%b-%y",
    ];
    const DAY_FIRST: [&str; 3] = ["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"];
    const MONTH_FIRST: [&str; 3] = ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"];
    const TIMES: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
    if !(6..=40).contains(&text.len()) || !text.contains(|character: char| character.is_ascii_digit()) {
        return None;
    }
    if text.as_bytes()[4] == b'-' {
        let has_offset = text.bytes().skip(10).any(|byte| matches!(byte, b'Z' | b'z' | b'+' | b'-'));
        let with_offset = || text.parse().ok().map(|moment| Offset::UTC.to_datetime(moment));
        if let Some(moment) = has_offset.then(with_offset).flatten().or_else(|| text.parse().ok()) {
            return Some(moment);
        }
    }
    let by_order = if day_first { DAY_FIRST } else { MONTH_FIRST };
    let first_mark = text.bytes().find(|byte| !byte.is_ascii_alphanumeric())?;
    by_order.iter().chain(&DATES).filter(|format| format.as_bytes()[2] == first_mark).find_map(|format| {
        let (parts, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
        // `%Y` also takes the 24 of 31/01/24.
        let date = parts.to_date().ok().filter(|date| date.year() >= 1000)?;
        match text.get(length..)? {
            "" => Some(date.into()),
            rest => {
                let rest = rest.strip_prefix([' ', ',', 'T'])?.trim_start();
                let by_format = || TIMES.iter().find_map(|format| Time::strptime(format, rest).ok());
                let is_iso = rest.as_bytes().get(2) == Some(&b':') && !rest.contains(['+', '-', '[']);
                is_iso.then(|| rest.parse().ok()).flatten().or_else(by_format).map(|time| date.to_datetime(time))
            }
        }
    })
}
