//! Writes a checkpoint in one part, the kind that every reader knows and every table allows.

use std::sync::Arc;

use arrow_schema::SchemaRef;
use lakeql_storage::StorageOperations;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::ColumnPath;

use super::part::Subject;
use super::pointer::Pointer;
use super::{checksums, rows};
use crate::delta::actions::Actions;
use crate::delta::listing::checkpoint_path;
use crate::error::TableError;

/// Looking up a load id decodes one row group.
const GROUP_ROWS: usize = 8192;
const BATCH_ROWS: usize = 1024;

pub(in crate::delta) struct CheckpointWriter {
    version: u64,
    schema: SchemaRef,
    parquet: ArrowWriter<Vec<u8>>,
    actions: u64,
}

impl CheckpointWriter {
    pub(in crate::delta) fn new(version: u64) -> Result<Self, TableError> {
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .set_max_row_group_row_count(Some(GROUP_ROWS))
            .set_offset_index_disabled(true)
            .set_statistics_enabled(EnabledStatistics::None);
        for key in Subject::ALL.into_iter().flat_map(Subject::keys) {
            let column = ColumnPath::new(key.map(str::to_owned).to_vec());
            properties = properties.set_column_statistics_enabled(column, EnabledStatistics::Chunk);
        }
        // Load ids often share a long start.
        let properties = properties.set_statistics_truncate_length(Some(256)).build();
        let options =
            ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
        let schema = Arc::new(rows::schema());
        let parquet = ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), options);
        Ok(Self { version, schema, parquet: parquet.map_err(failed(version))?, actions: 0 })
    }

    pub(in crate::delta) fn write(&mut self, actions: &Actions) -> Result<(), TableError> {
        let mut rows = actions.rows().peekable();
        while rows.peek().is_some() {
            let some = Vec::from_iter(rows.by_ref().take(BATCH_ROWS));
            let batch = rows::write(self.schema.fields(), &some).map_err(ParquetError::from);
            batch.and_then(|batch| self.parquet.write(&batch)).map_err(failed(self.version))?;
            self.actions += some.len() as u64;
        }
        Ok(())
    }

    /// Keeps the actions that follow apart from those before, for readers that want only one kind.
    pub(in crate::delta) fn end_group(&mut self) -> Result<(), TableError> {
        self.parquet.flush().map_err(failed(self.version))
    }

    pub(in crate::delta) async fn save(
        self,
        storage: &dyn StorageOperations,
    ) -> Result<(), TableError> {
        let Self { version, parquet, actions, .. } = self;
        let mut bytes = parquet.into_inner().map_err(failed(version))?;
        checksums::add_to(&mut bytes);
        let pointer = Pointer { version, size: actions, size_in_bytes: Some(bytes.len() as u64) };
        // A reader may be halfway through another writer's checkpoint of this version.
        if storage.create(&checkpoint_path(version), bytes.into()).await? {
            let json = serde_json::json!(pointer).to_string();
            storage.upload_once(&Pointer::path(), json.into()).await?;
        }
        Ok(())
    }
}

fn failed(version: u64) -> impl Fn(ParquetError) -> TableError {
    move |error| TableError::damaged_delta(&checkpoint_path(version), error)
}
