//! Reads `tune: {setting: [values]}` among any learner's settings.
//!
//! Each value goes through the learner's own `Deserialize` while the parser still stands on it, so a wrong one is
//! reported where it was written.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Candidate, Tuner};
use crate::methods::learn::Learner;

/// The most combinations that `tune` tries.
pub const MAX_CANDIDATES: usize = 10_000;

/// A learner that is a struct of settings, all with defaults and all serialised.
pub trait Settings: Learner + Clone + Default + DeserializeOwned + Serialize + JsonSchema + 'static {}

impl<S: Learner + Clone + Default + DeserializeOwned + Serialize + JsonSchema + 'static> Settings for S {}

type Grid = BTreeMap<String, Vec<Value>>;

/// A learner's settings, and the values to try for some of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Tunable<S> {
    #[serde(flatten)]
    pub settings: S,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    tune: Grid,
    /// Every combination in `tune`, with its label.
    #[serde(skip)]
    candidates: Vec<(String, S)>,
}

impl<S: Settings> Tunable<S> {
    pub fn learner(&self) -> Arc<dyn Learner> {
        if self.candidates.is_empty() {
            return Arc::new(self.settings.clone());
        }
        let candidate =
            |(label, settings): &(String, S)| Candidate { label: label.clone(), learner: Box::new(settings.clone()) };
        Arc::new(Tuner { candidates: self.candidates.iter().map(candidate).collect() })
    }

    /// The settings of every model that may be fitted.
    pub fn each(&self) -> impl Iterator<Item = &S> {
        let fixed = self.candidates.is_empty().then_some(&self.settings);
        self.candidates.iter().map(|(_, settings)| settings).chain(fixed)
    }

    fn new(settings: S, tune: Grid) -> Result<Self, String> {
        if tune.is_empty() {
            return Ok(settings.into());
        }
        if tune.values().fold(1usize, |count, values| count.saturating_mul(values.len())) > MAX_CANDIDATES {
            return Err(format!("`tune` has more than the limit of {MAX_CANDIDATES} combinations"));
        }
        let mut combinations = vec![(Vec::new(), fields(&settings))];
        for (name, values) in &tune {
            let extend = |(mut label, mut fields): (Vec<String>, Map<String, Value>), value: &Value| {
                label.push(format!("{name}={}", describe(value)));
                fields.insert(name.clone(), value.clone());
                (label, fields)
            };
            let each = combinations.iter().flat_map(|start| values.iter().map(|value| extend(start.clone(), value)));
            combinations = each.collect();
        }
        let candidates = (combinations.into_iter())
            .map(|(label, fields)| Ok((label.join(","), serde_json::from_value(fields.into())?)))
            .collect::<Result<_, serde_json::Error>>();
        Ok(Self { settings, tune, candidates: candidates.map_err(|error| error.to_string())? })
    }
}

impl<S> From<S> for Tunable<S> {
    fn from(settings: S) -> Self {
        Self { settings, tune: Grid::new(), candidates: Vec::new() }
    }
}

fn fields<S: Settings>(settings: &S) -> Map<String, Value> {
    match serde_json::to_value(settings) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}

fn describe(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        _ => value.as_f64().map_or_else(|| value.to_string(), |number| number.to_string()),
    }
}

impl<'de, S: Settings> Deserialize<'de> for Tunable<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(TunableVisitor(PhantomData))
    }
}

struct TunableVisitor<S>(PhantomData<S>);

impl<'de, S: Settings> Visitor<'de> for TunableVisitor<S> {
    type Value = Tunable<S>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("settings such as `{name: value}`")
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Tunable<S>, A::Error> {
        let mut fixed = WithoutTune { entries, names: Vec::new(), tune: Grid::new(), settings: self.0 };
        let settings = S::deserialize(MapAccessDeserializer::new(&mut fixed))?;
        if let Some(name) = fixed.names.iter().find(|&name| fixed.tune.contains_key(name)) {
            return Err(Error::custom(format!("`{name}` has a value and is also under `tune`; remove one of them")));
        }
        Tunable::new(settings, fixed.tune).map_err(Error::custom)
    }
}

/// Hands the learner every entry but `tune`, which it keeps.
struct WithoutTune<A, S> {
    entries: A,
    names: Vec<String>,
    tune: Grid,
    settings: PhantomData<S>,
}

impl<'de, A: MapAccess<'de>, S: Settings> MapAccess<'de> for WithoutTune<A, S> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
        while let Some(name) = self.entries.next_key_seed(Name { also: Some("tune"), of: self.settings })? {
            if name != "tune" {
                let key = seed.deserialize(StrDeserializer::new(&name));
                self.names.push(name);
                return key.map(Some);
            }
            self.tune = self.entries.next_value_seed(GridOf(self.settings))?;
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.entries.next_value_seed(seed)
    }
}

/// The name of a setting.
struct Name<S> {
    also: Option<&'static str>,
    of: PhantomData<S>,
}

impl<'de, S: Settings> DeserializeSeed<'de> for Name<S> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        let (name, known) = (String::deserialize(deserializer)?, fields(&S::default()));
        if known.contains_key(&name) || self.also == Some(&name) {
            return Ok(name);
        }
        // serde takes only static names, and this error ends the run.
        let known: Vec<&str> = known.into_iter().map(|(name, _)| &*name.leak()).chain(self.also).collect();
        Err(Error::unknown_field(&name, known.leak()))
    }
}

struct GridOf<S>(PhantomData<S>);

impl<'de, S: Settings> DeserializeSeed<'de> for GridOf<S> {
    type Value = Grid;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Grid, D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de, S: Settings> Visitor<'de> for GridOf<S> {
    type Value = Grid;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("values to try, such as `{name: [1, 10]}`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Grid, A::Error> {
        let mut grid = Grid::new();
        while let Some(name) = entries.next_key_seed(Name { also: None, of: self.0 })? {
            let values = entries.next_value_seed(ValuesOf(&name, self.0))?;
            grid.insert(name, values);
        }
        Ok(grid)
    }
}

/// The values to try for the named setting.
struct ValuesOf<'a, S>(&'a str, PhantomData<S>);

impl<'de, S: Settings> DeserializeSeed<'de> for ValuesOf<'_, S> {
    type Value = Vec<Value>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Vec<Value>, D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de, S: Settings> Visitor<'de> for ValuesOf<'_, S> {
    type Value = Vec<Value>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of at least one value to try")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<Value>, A::Error> {
        let next = || items.next_element_seed(ValueOf(self.0, self.1)).transpose();
        let values: Vec<Value> = std::iter::from_fn(next).collect::<Result<_, _>>()?;
        if values.is_empty() { Err(Error::invalid_value(de::Unexpected::Unit, &self)) } else { Ok(values) }
    }
}

/// One value of the named setting, as the learner reads and writes it.
struct ValueOf<'a, S>(&'a str, PhantomData<S>);

impl<'de, S: Settings> DeserializeSeed<'de> for ValueOf<'_, S> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<Value, D::Error> {
        let settings = S::deserialize(MapAccessDeserializer::new(OneEntry { name: self.0, value: Some(value) }))?;
        Ok(fields(&settings).remove(self.0).unwrap_or_default())
    }
}

struct OneEntry<'a, D> {
    name: &'a str,
    value: Option<D>,
}

impl<'de, D: Deserializer<'de>> MapAccess<'de> for OneEntry<'_, D> {
    type Error = D::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, D::Error> {
        self.value.is_some().then(|| seed.deserialize(StrDeserializer::new(self.name))).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, D::Error> {
        seed.deserialize(self.value.take().ok_or_else(|| Error::custom("a setting has no value"))?)
    }
}

impl<S: Settings> JsonSchema for Tunable<S> {
    fn schema_name() -> Cow<'static, str> {
        S::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = S::json_schema(generator);
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            let help = "Values to try for other settings, as in `{name: [1, 10]}`. Each model uses the combination \
                        with the fewest errors in a 10-fold cross-validation of its own training rows.";
            let names: Vec<&String> = properties.keys().collect();
            let tune = json!({"description": help, "type": "object", "propertyNames": {"enum": names}});
            properties.insert("tune".into(), tune);
        }
        schema
    }
}
