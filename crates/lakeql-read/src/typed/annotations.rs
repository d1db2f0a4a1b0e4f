//! The metadata of Arrow and Parquet inputs, as far as it still holds for their rows in other files.

use std::collections::BTreeMap;

use arrow_schema::{DataType, Field, Metadata};

use crate::types::{entry_types, item_type};

/// What tools write about how their own file is stored or its columns are typed.
const OWN_KEYS: [&str; 8] = [
    "content_defined_chunking",
    "geo",
    "huggingface",
    "original.created.by",
    "pandas",
    "pl",
    "r",
    "spark",
];
const OWN_PREFIXES: [&str; 12] = [
    "ARROW:",
    "PARQUET:",
    "_PL_",
    "avro.",
    "com.databricks.",
    "delta.",
    "drill.",
    "iceberg.",
    "org.apache.",
    "parquet.",
    "spark.",
    "writer.",
];

type Pairs = BTreeMap<String, String>;

/// The metadata of the Arrow schemas that a [`Reader`](crate::Reader) has seen.
///
/// It leaves out what tools say about their own files' storage and types, as under the keys
/// `pandas`, `ARROW:extension:name` and `PARQUET:field_id`.
#[derive(Clone, Debug, Default)]
pub struct Annotations {
    schema: Option<Pairs>,
    /// By the names that lead to the field, in lower case.
    fields: BTreeMap<Vec<String>, Pairs>,
}

impl Annotations {
    /// The keys and values that all the schemas have.
    pub fn of_schema(&self) -> Pairs {
        self.schema.clone().unwrap_or_default()
    }

    /// Those of a field, by the names that lead to it through structs. Lists and maps add none.
    /// A key has its value in the first source that has it.
    pub fn of_field(&self, path: &[String]) -> Pairs {
        let path = Vec::from_iter(path.iter().map(|name| name.to_lowercase()));
        self.fields.get(&path).cloned().unwrap_or_default()
    }

    pub(crate) fn add_schema(&mut self, metadata: &Metadata) {
        let pairs = self.schema.get_or_insert_with(|| lasting(metadata).collect());
        pairs.retain(|key, value| metadata.get(key) == Some(&*value));
    }

    /// `field` is read as `name`, within the struct that `parents` lead to.
    pub(crate) fn add_field(&mut self, parents: &[String], name: &str, field: &Field) {
        let path = [parents, &[name.to_lowercase()]].concat();
        for (key, value) in lasting(field.metadata()) {
            self.fields.entry(path.clone()).or_default().entry(key).or_insert(value);
        }
        let mut inner = field.data_type();
        while let Some(item) = item_type(inner).or_else(|| Some(entry_types(inner)?.1)) {
            inner = item;
        }
        if let DataType::Struct(members) = inner {
            members.iter().for_each(|member| self.add_field(&path, member.name(), member));
        }
    }
}

fn lasting(metadata: &Metadata) -> impl Iterator<Item = (String, String)> {
    let is_own = |key: &str| {
        OWN_KEYS.contains(&key) || OWN_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
    };
    let pairs = metadata.iter().filter(move |(key, _)| !is_own(key));
    pairs.map(|(key, value)| (key.clone(), value.clone()))
}
