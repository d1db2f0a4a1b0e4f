//! A table's definition as Delta's metadata, and back.
//!
//! The schema and the partition columns are the truth, whoever wrote them last. A property adds
//! what only lakeql knows: the rules, the columns' sources, and how partition values are computed.

use lakeql_partition::{Layout, Tz};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::actions::Metadata;
use super::schema::{self, Field, columns_of, fields_of};
use super::{constraints, partitions};
use crate::cleaning::ColumnNames;
use crate::column::Column;
use crate::dataset::{Dataset, Partitioning, Role};
use crate::definition::{Definition, TableFormat};
use crate::document::{from_json, to_json};
use crate::entry::now;
use crate::error::TableError;
use crate::schema::by_name;

pub(super) const PROPERTY: &str = "lakeql.definition";

#[derive(Serialize, Deserialize)]
struct Remembered {
    definition: Definition,
    /// Those that the definition's layout fills. Another writer may replace them.
    partition_columns: Vec<String>,
}

pub(super) fn read(metadata: &Metadata, fields: &[Field]) -> Result<Definition, TableError> {
    let json = metadata.property(PROPERTY);
    let remembered =
        json.map(|json| from_json::<Remembered>(PROPERTY, json.as_bytes())).transpose()?;
    let is_same_partitioning =
        remembered.as_ref().is_some_and(|own| own.partition_columns == metadata.partition_columns);
    let mut definition = remembered.map(|own| own.definition).unwrap_or_default();
    let known = definition.datasets.pop();
    let mut columns = columns_of(fields, known.as_ref().map_or(&[], |own| &own.columns))?;

    let dataset = match known {
        Some(known) if is_same_partitioning => {
            // Delta lists keys such as `month` among the columns, and a dataset does not.
            let own = by_name(&known.columns);
            columns.retain(|Column { name, .. }| {
                own.contains_key(name.as_str()) || !metadata.partition_columns.contains(name)
            });
            Dataset { columns, ..known }
        }
        known => Dataset {
            column_names: known.map_or(ColumnNames::Preserve, |known| known.column_names),
            ..Dataset::new(Role::Whole, provisional(&metadata.partition_columns)?, columns)
        },
    };
    definition.datasets = vec![dataset];
    definition.rules.constraints = constraints::conditions(metadata, fields);
    Ok(definition)
}

fn provisional(partition_columns: &[String]) -> Result<Partitioning, TableError> {
    let names = Vec::from_iter(partition_columns.iter().map(String::as_str));
    let layout = Layout::by_columns(&names)
        .map_err(|error| TableError::delta_feature(format!("these partition columns ({error})")))?;
    Ok(Partitioning {
        is_provisional: true,
        ..Partitioning::new(TableFormat::Delta.spelled(&layout), Tz::UTC)
    })
}

/// The metadata for a definition. `existing` is the table's, with its fields and its dataset.
pub(super) fn write(
    definition: &Definition,
    existing: Option<(&Metadata, &[Field], &Dataset)>,
) -> Result<Metadata, TableError> {
    let dataset = match &definition.datasets[..] {
        [only] if only.role == Role::Whole && !only.columns.is_empty() => only,
        [] | [Dataset { role: Role::Whole, .. }] => {
            return Err(TableError::NotDelta("there are no columns".into()));
        }
        _ => return Err(TableError::NotDelta("it has no snapshot, history or feed".into())),
    };
    let mut keys = partitions::columns_for(dataset)?;
    let old_fields = existing.map_or(&[][..], |(_, fields, _)| fields);
    if let Some((metadata, _, old)) = existing
        && old.layout().keys() == dataset.layout().keys()
    {
        // A key that is computed goes on filling the table's column, whatever its name and type.
        for (key, name) in keys.iter_mut().zip(&metadata.partition_columns) {
            if !dataset.is_key(key)
                && let Some(field) = old_fields.iter().find(|field| field.name == *name)
            {
                *key = Column::new(name, field.kind.to_kind(name, None)?);
            }
        }
    }
    let own = by_name(&dataset.columns);
    let computed = keys.iter().filter(|key| !own.contains_key(key.name.as_str()));
    let columns = Vec::from_iter(dataset.columns.iter().chain(computed).cloned());
    let schema_string = schema::to_json(fields_of(&columns, old_fields)?);
    if schema::parse(&schema_string).is_err() {
        return Err(TableError::NotDelta("the columns are nested too deeply".into()));
    }

    let mut metadata =
        existing.map(|(metadata, ..)| metadata.clone()).unwrap_or_else(|| Metadata {
            id: Uuid::now_v7().to_string(),
            created_time: Some(now().timestamp_millis()),
            ..Metadata::default()
        });
    metadata.schema_string = schema_string;
    metadata.partition_columns = keys.into_iter().map(|key| key.name).collect();
    let partition_columns = metadata.partition_columns.clone();
    let mut remembered = Remembered { definition: definition.clone(), partition_columns };
    remembered.definition.rules.constraints.clear();
    let json = String::from_utf8_lossy(&to_json(&remembered)).into_owned();
    metadata.configuration.insert(PROPERTY.into(), Some(json));
    Ok(metadata)
}
