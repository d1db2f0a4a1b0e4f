//! What a reader of a Delta table needs: its columns, and the files of its newest version.

use std::sync::Arc;

use lakeql_partition::Tz;
use lakeql_storage::StorageOperations;

use super::features::ColumnMapping;
use super::partitions::{normal_value, value_of};
use super::schema::{Field, Type, columns_of};
use super::segment::Segment;
use super::snapshot::{Snapshot, file_info};
use crate::column::{Column, Kind};
use crate::error::TableError;
use crate::files::DataFile;

/// The newest version of a Delta table.
#[derive(Debug)]
#[non_exhaustive]
pub struct Contents {
    /// Its columns, with its partition columns. The source of each is its name in the files.
    pub columns: Vec<Column>,
    /// Whether its files have only live rows, and only its own columns under their own names.
    pub is_plain: bool,
    /// The partition columns that lakeql has computed from other columns, such as `month`.
    pub computed_keys: Vec<String>,
    /// Its files, oldest first, each with its partition's values. A value is text
    /// that casts to the column's type, with instants in UTC.
    pub files: Vec<(DataFile, PartitionValues)>,
}

/// The name and the value of each partition column.
pub type PartitionValues = Vec<(String, Option<String>)>;

fn set_sources(columns: &mut [Column], fields: &[Field]) {
    for (column, field) in columns.iter_mut().zip(fields) {
        column.source = field.physical_name().to_owned();
        set_sources_within(&mut column.kind, &field.kind);
    }
}

fn set_sources_within(kind: &mut Kind, own: &Type) {
    match (kind, own) {
        (Kind::Struct(members), own) => set_sources(members, own.fields()),
        (Kind::List(item), Type::Array { element_type, .. }) => {
            set_sources_within(item, element_type);
        }
        (Kind::Map(key, value), Type::Map { key_type, value_type, .. }) => {
            set_sources_within(key, key_type);
            set_sources_within(value, value_type);
        }
        _ => {}
    }
}

/// Delta's writers name each column `col-<uuid>` in every file, so its id adds nothing. In a table
/// that was converted from Iceberg, only the id is the same in all files.
fn has_generated_names(fields: &[Field]) -> bool {
    let is_other = |field: &Field| !field.physical_name().starts_with("col-");
    let has_other = |kind: &Type| kind.fields().iter().any(is_other);
    !fields.iter().any(|field| is_other(field) || field.kind.any(&has_other))
}

impl Contents {
    /// Reads the log of the table at the root of `storage`, if there is one.
    pub async fn read(storage: Arc<dyn StorageOperations>) -> Result<Option<Self>, TableError> {
        let segment = Segment::read(&*storage, false).await?;
        let snapshot = Snapshot::new(storage, segment).await?;
        let shape = &snapshot.shape;
        let Some(dataset) = shape.definition.main() else { return Ok(None) };
        let mapping = shape.protocol.column_mapping(&shape.metadata)?;
        if mapping == ColumnMapping::Id && !has_generated_names(&shape.fields) {
            return Err(TableError::delta_feature(
                "columnMapping by id over another format's files",
            ));
        }
        let mut columns = columns_of(&shape.fields, &[])?;
        set_sources(&mut columns, &shape.fields);

        let mut files = Vec::new();
        for (path, add) in snapshot.live_files().await? {
            let mut values = Vec::new();
            for (name, (key, data_type)) in shape.metadata.partition_columns.iter().zip(&shape.keys)
            {
                let unfit =
                    || TableError::damaged_delta(path, format!("its {name} has another type"));
                let text = value_of(&add.partition_values, key);
                let value =
                    text.map(|text| normal_value(text, data_type, Tz::UTC).ok_or_else(unfit));
                values.push((name.clone(), value.transpose()?));
            }
            let deletion_vector = add.deletion_vector.clone();
            files.push((
                DataFile { deletion_vector, ..DataFile::new(file_info(path, add)) },
                values,
            ));
        }
        let mut computed_keys = shape.metadata.partition_columns.clone();
        computed_keys
            .retain(|key| dataset.columns.iter().all(|own| !own.name.eq_ignore_ascii_case(key)));
        // Files of a table with a change feed may have a column that says how each row changed.
        let is_plain = mapping == ColumnMapping::None
            && shape.metadata.flag("delta.enableChangeDataFeed").is_none()
            && files.iter().all(|(file, _)| file.deletion_vector.is_none());
        Ok(Some(Self { columns, is_plain, computed_keys, files }))
    }
}
