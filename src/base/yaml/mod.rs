//! YAML as a tree whose every value knows where it was written.

mod typed;

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytes;
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned};

use super::{Diagnostic, Source, Span, abridged};

/// The largest YAML text that is read.
pub const MAX_BYTES: usize = 16 << 20;

/// A value and its place. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub source: Arc<Source>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Boolean(bool),
    Integer(i64),
    Number(f64),
    Text(Arc<str>),
    List(Arc<[Node]>),
    /// Keys are text, and sorted, so the order in which they were written cannot reach a result.
    Map(Arc<[(Node, Node)]>),
}

impl Node {
    /// Parses `text`, which diagnostics will call `name`.
    pub fn from_yaml(name: &str, text: &str) -> Result<Self, Diagnostic> {
        if text.len() > MAX_BYTES {
            return Err(Diagnostic::usage(format!("{name} is larger than the limit of {} MiB", MAX_BYTES >> 20)));
        }
        let source = Arc::new(Source { name: name.to_owned(), text: text.trim_start_matches('\u{feff}').to_owned() });
        let options = serde_saphyr::options! {
            strict_booleans: true,
            leading_zero_numbers_as_strings: true,
            with_snippet: false,
            budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
        };
        match serde_saphyr::from_str_with_options(&source.text, options) {
            Ok(raw) => Ok(Self::place(raw, &source)),
            Err(error) => {
                let span = error.location().map_or(0..0, |location| place_of(&location, &source.text));
                let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
                let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
                Err(Diagnostic::usage(cause).at(&source, &span))
            }
        }
    }

    fn place(raw: Spanned<Raw>, source: &Arc<Source>) -> Self {
        let value = match raw.value {
            Raw::Scalar(value) => value,
            Raw::List(items) => Value::List(items.into_iter().map(|item| Self::place(item, source)).collect()),
            Raw::Map(entries) => Value::map(entries.into_iter().map(|(key, value)| {
                let text = Value::Text(key.value.into());
                (Self { value: text, source: source.clone(), span: span_of(&key.defined) }, Self::place(value, source))
            })),
        };
        Self { value, source: source.clone(), span: span_of(&raw.defined) }
    }

    /// Reads this value as a `T`. An error points at the part that does not fit.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        T::deserialize(self).map_err(|error| self.locate(error))
    }

    /// Another value in this place.
    pub fn with_value(&self, value: Value) -> Self {
        Self { value, source: self.source.clone(), span: self.span.clone() }
    }

    /// Points `error` here, unless it has a place already.
    pub fn locate(&self, error: Diagnostic) -> Diagnostic {
        error.at(&self.source, &self.span)
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.locate(Diagnostic::usage(message))
    }

    /// The text of a string, or a number or boolean as it was spelled.
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            Value::Boolean(_) | Value::Integer(_) | Value::Number(_) => self.source.text.get(self.span.clone()),
            _ => None,
        }
    }

    /// The name that a map's key gives.
    pub fn key(&self) -> &str {
        self.text().unwrap_or_default()
    }

    /// A list's items; none for null; any other value as a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            Value::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// A map's entries, sorted by key; none for null.
    pub fn entries(&self) -> Result<&[(Node, Node)], Diagnostic> {
        match &self.value {
            Value::Map(entries) => Ok(entries),
            Value::Null => Ok(&[]),
            _ => Err(self.expected("a map such as `{name: value}`")),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        let Value::Map(entries) = &self.value else { return None };
        entries.binary_search_by(|(other, _)| other.key().cmp(key)).ok().map(|at| &entries[at].1)
    }

    /// The first key or value at any depth that reads `text`.
    pub fn search(&self, text: &str) -> Option<&Node> {
        match &self.value {
            Value::List(items) => items.iter().find_map(|item| item.search(text)),
            Value::Map(entries) => entries.iter().find_map(|(key, value)| key.search(text).or(value.search(text))),
            _ => (self.text() == Some(text)).then_some(self),
        }
    }

    /// How many values this is, itself included.
    pub fn size(&self) -> usize {
        1 + match &self.value {
            Value::List(items) => items.iter().map(Self::size).sum(),
            Value::Map(entries) => entries.iter().map(|(_, value)| value.size()).sum(),
            // A long text weighs as much as many short ones.
            Value::Text(text) => text.len() / 64,
            _ => 0,
        }
    }

    /// "expected `what`, found ..." at this value.
    pub fn expected(&self, what: impl fmt::Display) -> Diagnostic {
        let found = match &self.value {
            Value::Null => "nothing".to_owned(),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "a map".to_owned(),
            _ => format!("`{}`", abridged(self.key())),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Boolean(value) => (*value).into(),
            Value::Integer(value) => (*value).into(),
            Value::Number(value) => (*value).into(),
            Value::Text(text) => (**text).into(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(entries) => entries.iter().map(|(key, value)| (key.key(), value.to_json())).collect(),
        }
    }
}

impl Value {
    /// A map of these entries, whose keys are distinct.
    pub fn map(entries: impl IntoIterator<Item = (Node, Node)>) -> Self {
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by(|(a, _), (b, _)| a.key().cmp(b.key()));
        Self::Map(entries.into())
    }
}

/// The text of a YAML file: UTF-8, or UTF-16 with a byte-order mark. It stops reading just past [`MAX_BYTES`].
pub fn read_text(path: &Path) -> Result<String, Diagnostic> {
    let mut text = String::new();
    let read = |file| DecodeReaderBytes::new(file).take(MAX_BYTES as u64 + 1).read_to_string(&mut text);
    File::open(path).and_then(read).map_err(|error| Diagnostic::io("read", path, error))?;
    Ok(text)
}

fn span_of(location: &Location) -> Span {
    let span = location.span();
    let start = span.byte_offset().unwrap_or(0) as usize;
    start..start + span.byte_len().unwrap_or(0) as usize
}

/// A syntax error knows only its line and column.
fn place_of(location: &Location, text: &str) -> Span {
    if location.span().byte_offset().is_some() {
        return span_of(location);
    }
    let before = |number: u64| number.saturating_sub(1) as usize;
    let line: usize = text.split_inclusive('\n').take(before(location.line())).map(str::len).sum();
    let start = line + text[line..].chars().take(before(location.column())).map(char::len_utf8).sum::<usize>();
    start..start
}

/// The tree as the parser gives it.
enum Raw {
    Scalar(Value),
    List(Vec<Spanned<Raw>>),
    Map(Vec<(Spanned<String>, Spanned<Raw>)>),
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RawVisitor)
    }
}

struct RawVisitor;

impl<'de> Visitor<'de> for RawVisitor {
    type Value = Raw;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value, a list or a map")
    }

    fn visit_unit<E>(self) -> Result<Raw, E> {
        Ok(Raw::Scalar(Value::Null))
    }

    fn visit_none<E>(self) -> Result<Raw, E> {
        Ok(Raw::Scalar(Value::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Raw, E> {
        Ok(Raw::Scalar(Value::Boolean(value)))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Raw, E> {
        Ok(Raw::Scalar(Value::Integer(value)))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Raw, E> {
        Ok(Raw::Scalar(i64::try_from(value).map_or(Value::Number(value as f64), Value::Integer)))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Raw, E> {
        Ok(Raw::Scalar(Value::Number(value)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Raw, E> {
        Ok(Raw::Scalar(Value::Text(text.into())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Raw::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Raw, A::Error> {
        let entries: Vec<(Spanned<String>, _)> =
            std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>()?;
        // The parser tells `1` from `"1"`; as names they are the same.
        let mut seen = rustc_hash::FxHashSet::default();
        if let Some((key, _)) = entries.iter().find(|(key, _)| !seen.insert(&key.value)) {
            return Err(de::Error::custom(format!("duplicate key `{}`", key.value)));
        }
        Ok(Raw::Map(entries))
    }
}
