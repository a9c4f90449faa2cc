//! Numbers as people and spreadsheets write them.

use super::Decimal;

/// Whole numbers from here on are no longer exact as floats.
pub const EXACT_LIMIT: f64 = (1u64 << 53) as f64;

const UNITS: [char; 9] = ['%', '$', '€', '£', '¥', '₹', '₩', '₽', '₺'];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub value: f64,
    /// A currency sign, or `%`, which has divided the value by 100.
    pub unit: Option<char>,
    /// It had marks between its thousands.
    pub grouped: bool,
}

impl Decimal {
    pub fn mark(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    pub fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

/// Only a sign, digits, the decimal mark and an exponent; or infinity.
pub fn plain(text: &str, decimal: Decimal) -> Option<f64> {
    let value = match decimal {
        Decimal::Point => fast_float2::parse(text),
        Decimal::Comma => {
            let mut buffer = [0; 48];
            let swapped = buffer.get_mut(..text.len())?;
            for (to, from) in swapped.iter_mut().zip(text.bytes()) {
                *to = if matches!(from, b',' | b'.') { from ^ b',' ^ b'.' } else { from };
            }
            fast_float2::parse(swapped)
        }
    };
    value.ok().filter(|value: &f64| !value.is_nan())
}

/// Digits that may be an identifier, because reading them as a float would lose some: `007`, or very many.
pub fn is_code(text: &str) -> bool {
    let digits = text.strip_prefix('-').filter(|digits| digits.len() > 15).unwrap_or(text);
    let is_padded = digits.len() > 1 && digits.starts_with('0');
    let is_long = (digits.len(), digits) >= (16, "9007199254740992");
    (is_padded || is_long) && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// Also with grouped thousands, a currency or percent sign, full-width digits, and an accountant's minus.
pub fn spelled(text: &str, decimal: Decimal) -> Option<Number> {
    if let Some(value) = plain(text, decimal) {
        return Some(Number { value, unit: None, grouped: false });
    }
    if text.bytes().any(|byte| byte.is_ascii_alphabetic() || byte == b':' || byte == b'/') {
        return None;
    }
    let text: String = text.chars().map(narrow).collect();
    let unit = text.chars().find(|character| UNITS.contains(character));
    let (mut rest, mut negative, mut unit_left) = (text.as_str(), false, unit);
    loop {
        let in_brackets = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let at_an_end = |sign: char| rest.strip_prefix(sign).or(rest.strip_suffix(sign));
        if let Some(inner) = unit_left.and_then(at_an_end) {
            (rest, unit_left) = (inner.trim(), None);
        } else if let Some(inner) = in_brackets.or(at_an_end('-')).filter(|_| !negative) {
            (rest, negative) = (inner.trim(), true);
        } else {
            break;
        }
    }
    let rest = rest.strip_prefix('+').unwrap_or(rest);
    let (whole, fraction) = rest.split_once(decimal.mark()).unwrap_or((rest, ""));
    let groups: Vec<&str> = whole.split([decimal.other().mark(), ' ', '\'', '’']).collect();
    let is_grouped_well = match groups[..] {
        // India groups in twos before the last three.
        [first, ref middle @ .., last] => {
            let are_all = |size| middle.iter().all(|group| group.len() == size);
            (1..=3).contains(&first.len()) && !first.starts_with('0') && last.len() == 3 && (are_all(3) || are_all(2))
        }
        _ => true,
    };
    let whole = groups.concat();
    if !is_grouped_well || !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let (sign, exponent) = (if negative { "-" } else { "" }, if unit == Some('%') { -2 } else { 0 });
    let value = plain(&format!("{sign}{whole}.{fraction}e{exponent}"), Decimal::Point)?;
    Some(Number { value, unit, grouped: groups.len() > 1 })
}

/// The ASCII form of a full-width character or a typographic minus.
pub fn narrow(character: char) -> char {
    match character {
        '\u{FF01}'..='\u{FF5E}' => char::from((character as u32 - 0xFEE0) as u8),
        '−' | '–' => '-',
        '\u{2009}' => ' ',
        other => other,
    }
}

/// The decimal mark that more of these cells can only be read with. `1.234` tells nothing, and `1.23` does.
pub fn likeliest_decimal(cells: impl Iterator<Item = impl AsRef<str>>) -> Option<Decimal> {
    let mut lead = 0_i64;
    for cell in cells {
        let cell = cell.as_ref();
        let needs = |decimal: Decimal| {
            cell.contains(decimal.mark())
                && spelled(cell, decimal).is_some()
                && spelled(cell, decimal.other()).is_none()
        };
        lead += i64::from(needs(Decimal::Point)) - i64::from(needs(Decimal::Comma));
    }
    (lead != 0).then_some(if lead > 0 { Decimal::Point } else { Decimal::Comma })
}
