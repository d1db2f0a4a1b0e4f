//! Joins row groups into one file, without decoding them.

use bytes::Bytes;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::writer::SerializedFileWriter;

use super::encode::{Bounds, Encoder, Group};
use super::spill::Spill;
use super::upload::{StreamWriter, Uploader};
use crate::PipelineError;
use crate::error::internal;

/// A file that has been handed to storage.
pub(super) struct Sent {
    pub(super) path: String,
    /// As its footer has them.
    pub(super) rows: u64,
    pub(super) bytes: u64,
}

/// A row group that is alone in its file needs no assembly.
pub(super) fn send_alone(
    group: Group,
    spill: &Spill,
    uploader: &Uploader,
) -> Result<Sent, PipelineError> {
    let Group { content, bytes, rows, .. } = group;
    Ok(Sent { path: uploader.send_whole(content.load(spill)?)?, rows, bytes })
}

/// A file that streams to storage as its row groups come.
pub(super) struct OpenFile {
    path: String,
    writer: SerializedFileWriter<StreamWriter>,
    bounds: Option<Bounds>,
}

impl OpenFile {
    pub(super) fn new(
        encoder: &Encoder<'_>,
        uploader: &Uploader,
    ) -> Result<Box<Self>, PipelineError> {
        let (path, sink) = uploader.open_stream()?;
        Ok(Box::new(Self {
            path,
            writer: encoder.file_writer(sink).map_err(internal)?,
            bounds: None,
        }))
    }

    pub(super) fn append(&mut self, group: Group, spill: &Spill) -> Result<(), PipelineError> {
        self.bounds = self.bounds.into_iter().chain(group.bounds).reduce(Bounds::union);
        self.copy_columns(&group.content.load(spill)?).map_err(internal)
    }

    fn copy_columns(&mut self, encoded: &Bytes) -> parquet::errors::Result<()> {
        for metadata in ParquetMetaDataReader::new().parse_and_finish(encoded)?.row_groups() {
            let mut group = self.writer.next_row_group()?;
            for column in metadata.columns() {
                let chunk = ColumnCloseResult {
                    bytes_written: column.compressed_size() as u64,
                    rows_written: metadata.num_rows() as u64,
                    metadata: column.clone(),
                    bloom_filter: None,
                    column_index: None,
                    offset_index: None,
                };
                group.append_column(encoded, chunk)?;
            }
            group.close()?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self, encoder: &Encoder<'_>) -> Result<Sent, PipelineError> {
        encoder.add_geo_metadata(&mut self.writer, self.bounds);
        let rows = self.writer.finish().map_err(internal)?.file_metadata().num_rows() as u64;
        self.writer.inner_mut().finish()?;
        Ok(Sent { path: self.path, rows, bytes: self.writer.bytes_written() as u64 })
    }
}
