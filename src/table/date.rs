//! Dates. A table holds them as ISO 8601 text, so one moment has one spelling whatever file it came from.

use jiff::civil::{DateTime, Time};
use jiff::{Timestamp, tz::Offset};

/// `2024-01-31`, or `2024-01-31T09:30:00` if it is not midnight.
pub fn iso(moment: DateTime) -> String {
    if moment.time() == Time::midnight() { moment.date().to_string() } else { moment.to_string() }
}

/// The moment in UTC, if it lies between the years -9999 and 9999.
pub fn from_unix_nanoseconds(nanoseconds: i128) -> Option<DateTime> {
    let range = Timestamp::MIN.as_nanosecond()..=Timestamp::MAX.as_nanosecond();
    let moment = range.contains(&nanoseconds).then(|| Timestamp::from_nanosecond(nanoseconds).ok())??;
    Some(Offset::UTC.to_datetime(moment))
}
