//! Reads a [`Node`] into a Rust type, with the workflow language's shorthands and errors that keep their place.
//!
//! - A choice (an enum) is `name` or `{name: {settings}}`.
//! - A single value stands for a list of one, and a number for its text.
//! - Nothing stands for an empty map or list.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, Expected, Unexpected, Visitor};

use super::{Node, Value};
use crate::base::{Diagnostic, abridged};

type Result<T> = std::result::Result<T, Diagnostic>;

impl de::Error for Diagnostic {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::usage(message.to_string())
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number from 0 up",
            "i8" | "i16" | "i32" | "i64" => "a whole number",
            "f32" | "f64" => "a number",
            "a boolean" => "`true` or `false`",
            "a string" => "a name or a text",
            other if other.starts_with("a nonzero") => "a whole number from 1 up",
            other if other.starts_with("struct ") => "a map such as `{name: value}`",
            other => other,
        };
        let found = match found {
            Unexpected::Str(text) => format!("the text `{}`", abridged(text)),
            Unexpected::Signed(number) => format!("`{number}`"),
            Unexpected::Float(number) => format!("`{number:?}`"),
            Unexpected::Unit => "nothing".into(),
            Unexpected::Seq => "a list".into(),
            Unexpected::Map => "a map".into(),
            other => other.to_string(),
        };
        Self::usage(format!("expected {expected}, found {found}"))
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("choice", name, known)
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("parameter", name, known)
    }

    fn missing_field(name: &'static str) -> Self {
        Self::usage(format!("the parameter `{name}` is needed"))
    }
}

impl Node {
    fn feed<'de, S: DeserializeSeed<'de>>(&self, seed: S) -> Result<S::Value> {
        seed.deserialize(self).map_err(|error| self.locate(error))
    }
}

impl<'de> Deserializer<'de> for &Node {
    type Error = Diagnostic;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.value {
            Value::Null => visitor.visit_unit(),
            Value::Boolean(value) => visitor.visit_bool(*value),
            Value::Integer(value) => visitor.visit_i64(*value),
            Value::Number(value) => visitor.visit_f64(*value),
            Value::Text(text) => visitor.visit_str(text),
            Value::List(items) => visitor.visit_seq(Items(items.iter())),
            Value::Map(entries) => visitor.visit_map(Entries(entries)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if matches!(self.value, Value::Null) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.text() {
            Some(text) => visitor.visit_str(text),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(Items(self.items().iter()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(Entries(self.entries()?))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        self.deserialize_map(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, names: &[&str], visitor: V) -> Result<V::Value> {
        match &self.value {
            Value::Text(_) => visitor.visit_enum(Choice { name: self, settings: &self.with_value(Value::Null) }),
            Value::Map(entries) if entries.len() == 1 => {
                visitor.visit_enum(Choice { name: &entries[0].0, settings: &entries[0].1 })
            }
            other => {
                let error = self.expected("one name, or `{name: {settings}}`");
                Err(match other {
                    Value::List(_) => error.help("to try several, put the parameter under `matrix` instead of `with`"),
                    _ => error.help(crate::base::suggest("", names)),
                })
            }
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct
        identifier ignored_any
    }
}

struct Items<'a>(std::slice::Iter<'a, Node>);

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Diagnostic;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.0.next().map(|item| item.feed(seed)).transpose()
    }
}

struct Entries<'a>(&'a [(Node, Node)]);

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Diagnostic;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.0.first().map(|(key, _)| key.feed(seed)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let (_, value) = self.0.split_off_first().ok_or_else(|| Diagnostic::usage("a value has no key"))?;
        value.feed(seed)
    }
}

struct Choice<'a> {
    name: &'a Node,
    settings: &'a Node,
}

impl<'de> de::EnumAccess<'de> for Choice<'_> {
    type Error = Diagnostic;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((self.name.feed(seed)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Choice<'_> {
    type Error = Diagnostic;

    fn unit_variant(self) -> Result<()> {
        match self.settings.entries() {
            Ok([]) => Ok(()),
            _ => Err(self.settings.error(format!("`{}` takes no settings", self.name.key()))),
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        self.settings.feed(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.settings.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &[&str], visitor: V) -> Result<V::Value> {
        self.settings.deserialize_map(visitor)
    }
}
