//! A column of text as each of the types.

use arrow_array::builder::LargeStringBuilder;
use jiff::civil::DateTime;

use super::{Sort, Sorted, Spelled, Typed, from_numbers};
use crate::base::{Diagnostic, suggest};
use crate::methods::data::MISSING;
use crate::table::levels::Levels;
use crate::table::limits::MAX_CATEGORIES;
use crate::table::read::gaps::{self, Markers};
use crate::table::read::{DateOrder, Decimal, number};
use crate::table::{Column, Role, Values, date, spelling};

impl Typed {
    pub fn remark(mut self, remark: impl Into<String>) -> Self {
        self.remarks.push(remark.into());
        self
    }
}

/// Booleans as 1 and 0.
pub fn as_bits(typed: Typed) -> Typed {
    let Values::Boolean(flags) = &typed.column.values else { return typed };
    Typed { column: Column::integers(&typed.column.name, flags.iter().map(|flag| flag.map(i64::from))), ..typed }
}

impl Sorted<'_> {
    fn markers(&self) -> Markers {
        let mut markers = Markers::default();
        for code in self.codes(&[Sort::Marker]) {
            markers.insert(spelling::marker(&self.text(code)).unwrap_or_default(), self.is_quoted(code));
        }
        markers
    }

    /// What each spelling means, where every marker is a gap.
    fn meanings<T: Clone>(
        &self,
        mut meaning: impl FnMut(usize, &str) -> Result<T, Diagnostic>,
    ) -> Result<Vec<Option<T>>, Diagnostic> {
        let mut meanings = vec![None; self.words.len()];
        for code in self.known_codes() {
            meanings[code] = Some(meaning(code, &self.text(code))?);
        }
        Ok(meanings)
    }

    fn typed(&self, values: Values) -> Typed {
        Typed { column: Column::new(self.name, values), remarks: self.markers().remarks().collect() }
    }

    pub(super) fn numbers(&self) -> Result<Typed, Diagnostic> {
        self.numbers_before("")
    }

    pub(super) fn numbers_before(&self, suffix: &str) -> Result<Typed, Diagnostic> {
        let (mut unit, mut grouped) = (None, false);
        let numbers = self.meanings(|code, text| {
            let text = text.strip_suffix(suffix).unwrap_or(text);
            let number = self.habits.number(text).ok_or_else(|| self.not_a_number(code))?;
            if self.is_ambiguous(text) {
                return Err(self
                    .bad_cell(code, "is ambiguous: its mark may stand before decimals or between thousands")
                    .help("say `decimal: comma` or `decimal: point`"));
            }
            if number.value != 0.0 && *unit.get_or_insert(number.unit) != number.unit {
                return Err(self.bad_cell(code, "has another unit than the cells above it").help("use one unit"));
            }
            grouped |= number.grouped;
            Ok(number.value)
        })?;
        let numbers = self.words.expand(&numbers).map(|number| number.unwrap_or(f64::NAN)).collect();
        let mut typed = from_numbers(self.name, numbers, self.markers(), self.habits);
        typed.remarks.extend(grouped.then(|| "marks between thousands are dropped".to_owned()));
        typed.remarks.extend(unit.flatten().map(|unit| match unit {
            '%' => "percentages are read as shares, so 5% is 0.05".to_owned(),
            currency => format!("the currency sign {currency} is dropped"),
        }));
        Ok(typed)
    }

    fn is_ambiguous(&self, text: &str) -> bool {
        let has_doubtful_mark = text.contains(',') || (self.habits.groups_with_points && text.contains('.'));
        let fits = |decimal| number::spelled(text, decimal).is_some();
        self.habits.decimal.is_none() && has_doubtful_mark && fits(Decimal::Point) && fits(Decimal::Comma)
    }

    pub(super) fn integers(&self) -> Result<Typed, Diagnostic> {
        let integers = self.meanings(|code, text| {
            let number = || self.habits.number(text).map(|number| number.value).filter(|_| !self.is_ambiguous(text));
            let is_whole = |value: &f64| value.fract() == 0.0 && value.abs() < number::EXACT_LIMIT;
            let integer = text.parse().ok().or_else(|| number().filter(is_whole).map(|value| value as i64));
            integer.ok_or_else(|| self.bad_cell(code, "is not a whole number"))
        })?;
        Ok(self.typed(Values::Integer(self.words.expand(&integers).collect())))
    }

    pub(super) fn booleans(&self) -> Result<Typed, Diagnostic> {
        let flags = self.meanings(|code, text| match text.to_lowercase().as_str() {
            "true" | "t" | "yes" | "y" | "1" => Ok(true),
            "false" | "f" | "no" | "n" | "0" => Ok(false),
            _ => Err(self.bad_cell(code, "is neither true nor false")),
        })?;
        Ok(self.typed(Values::Boolean(self.words.expand(&flags).collect())))
    }

    fn moments(&self) -> Result<Vec<Option<DateTime>>, Diagnostic> {
        let in_order = |day_first| {
            self.meanings(|code, text| date::parse(text, day_first).ok_or_else(|| self.bad_cell(code, "is not a date")))
        };
        if let Some(order) = self.habits.options.dates {
            return in_order(order == DateOrder::DayFirst);
        }
        let Ok(day_first) = in_order(true) else { return in_order(false) };
        // Only a date that starts with a day or a month can be read in two ways.
        let starts_with_year = |code: usize| self.text(code).bytes().take_while(u8::is_ascii_digit).count() == 4;
        if !self.known_codes().all(starts_with_year)
            && let Ok(month_first) = in_order(false)
            && let Some(code) = self.known_codes().find(|&code| day_first[code] != month_first[code])
        {
            return Err(self
                .bad_cell(code, "is ambiguous: no date in the column tells the day from the month")
                .help("say `dates: day_first` or `dates: month_first`"));
        }
        Ok(day_first)
    }

    pub(super) fn dates(&self) -> Result<Typed, Diagnostic> {
        let moments = self.moments()?;
        let (mut texts, mut text) = (LargeStringBuilder::with_capacity(self.words.codes.len(), 0), String::new());
        for moment in self.words.expand(&moments) {
            text.clear();
            texts.append_option(moment.map(|moment| {
                date::push_iso(moment, &mut text);
                &text
            }));
        }
        let Typed { column, remarks } = self.typed(Values::Text(texts.finish()));
        Ok(Typed { column: column.with_role(Role::Aside), remarks }.remark(date::REMARK))
    }

    /// Dates that cannot all be read with certainty are safe as they are, since nothing learns from them.
    pub(super) fn unclear_dates(&self) -> Typed {
        let sample = self.known_codes().take(100);
        if 2 * sample.clone().filter(|&code| self.is_date(code)).count() <= sample.count() {
            return self.category();
        }
        self.texts().remark(
            "dates are kept as written and not learned from, as some are invalid or their order is ambiguous; \
             say `dates: day_first` or `dates: month_first`",
        )
    }

    pub(super) fn days(&self) -> Result<Typed, Diagnostic> {
        let days = self.words.expand(&self.moments()?).map(|moment| moment.map_or(f64::NAN, date::days)).collect();
        Ok(from_numbers(self.name, days, self.markers(), self.habits))
    }

    /// For each spelling, whether it is a label rather than a gap; and remarks on that.
    fn labels(&self) -> (Vec<bool>, Vec<String>) {
        let mut is_label: Vec<bool> = self.sorts.iter().map(|&sort| sort != Sort::Gap).collect();
        let mut remarks = Vec::new();
        let markers = self.markers();
        let has_empty_cells = markers.contains(0, false) || markers.contains(0, true);
        let is_decided = self.habits.options.missing_in(self.name).is_some();
        for code in self.codes(&[Sort::Marker]) {
            let (text, quoted) = (self.text(code), self.is_quoted(code));
            let marker = spelling::marker(&text).unwrap_or_default();
            let (is_gap, remark) = match self.habits.spelled {
                Spelled::ByPeople => gaps::among_labels((marker, quoted), has_empty_cells, is_decided, self.habits),
                // R writes a bare NA; pandas writes nothing.
                _ => (text.is_empty() || (text == "NA" && !quoted && self.habits.quotes_all_text), None),
            };
            is_label[code] = !is_gap;
            remarks.extend(remark.filter(|remark| !remarks.contains(remark)));
        }
        (is_label, remarks)
    }

    pub(super) fn texts(&self) -> Typed {
        let (is_label, remarks) = self.labels();
        let bytes = self.words.codes.iter().map(|&code| self.words.spelling(code as usize).len()).sum();
        let mut texts = LargeStringBuilder::with_capacity(self.words.codes.len(), bytes);
        for code in self.words.codes.iter().map(|&code| code as usize) {
            texts.append_option(is_label[code].then(|| self.text(code)));
        }
        Typed { column: Column::new(self.name, Values::Text(texts.finish())).with_role(Role::Aside), remarks }
    }

    /// Labels in order of appearance; text, if there are too many.
    pub(super) fn category(&self) -> Typed {
        self.category_from(Levels::default()).unwrap_or_else(|| self.texts().remark(too_many_remark()))
    }

    fn category_from(&self, mut levels: Levels) -> Option<Typed> {
        let (is_label, mut remarks) = self.labels();
        let recoded: Vec<u32> = (is_label.into_iter().enumerate())
            .map(|(code, is_label)| match is_label {
                true => Some(levels.code(&self.text(code))).filter(|&level| (level as usize) < MAX_CATEGORIES),
                false => Some(MISSING),
            })
            .collect::<Option<_>>()?;
        let levels = levels.finish();
        if self.lookalikes().is_some() {
            remarks.push("labels that differ only in capitals or punctuation are kept apart".to_owned());
        }
        let codes = self.words.expand(&recoded).collect::<Vec<u32>>().into();
        Some(Typed { column: Column::new(self.name, Values::Category { codes, levels }), remarks })
    }

    /// Numbers that the user calls a category are in ascending order.
    pub(super) fn declared_category(&self) -> Result<Typed, Diagnostic> {
        let value = |code| self.habits.number(&self.text(code)).map(|number| (number.value, self.text(code).into()));
        let mut numbers: Vec<(f64, String)> = self.known_codes().map(value).collect::<Option<_>>().unwrap_or_default();
        numbers.sort_by(|a, b| a.0.total_cmp(&b.0));
        let levels: Vec<String> = numbers.into_iter().map(|(_, text)| text).collect();
        self.category_from(Levels::new(&levels)).ok_or_else(|| {
            let name = self.name;
            Diagnostic::failure(format!(
                "column `{name}` has more than {MAX_CATEGORIES} categories, which is the limit"
            ))
            .help(format!("carry it along with `types: {{{name}: text}}`"))
        })
    }

    pub(super) fn levels(&self, declared: &[String]) -> Result<Typed, Diagnostic> {
        let levels = Levels::new(declared);
        let (is_label, _) = self.labels();
        let recoded: Vec<u32> = (is_label.into_iter().enumerate())
            .map(|(code, is_label)| match levels.find(&self.text(code)) {
                Some(level) if self.sorts[code] != Sort::Gap => Ok(level),
                None if is_label && self.sorts[code] != Sort::Marker => {
                    Err(self.bad_cell(code, "is not among its `levels`").help(suggest(&self.text(code), declared)))
                }
                _ => Ok(MISSING),
            })
            .collect::<Result<_, _>>()?;
        let codes = self.words.expand(&recoded).collect::<Vec<u32>>().into();
        let levels = levels.finish();
        Ok(Typed { column: Column::new(self.name, Values::Category { codes, levels }), remarks: Vec::new() })
    }
}

pub fn too_many_remark() -> String {
    format!("text with more than {MAX_CATEGORIES} distinct values is carried along and not learned from")
}
