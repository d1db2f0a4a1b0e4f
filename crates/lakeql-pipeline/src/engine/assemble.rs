//! Joins row groups into one file, without decoding them.

use bytes::Bytes;
use parquet::column::writer::ColumnCloseResult;

use super::encode::{Bounds, Content, Encoder, Group};
use super::spill::Spill;
use super::upload::Uploader;
use crate::PipelineError;
use crate::error::internal;

/// A file that has been handed to storage.
pub(super) struct Sent {
    pub(super) path: String,
    /// As its footer has them.
    pub(super) rows: u64,
    pub(super) bytes: u64,
}

pub(super) fn send_file(
    groups: Vec<Group>,
    encoder: &Encoder<'_>,
    spill: &Spill,
    uploader: &Uploader,
) -> Result<Sent, PipelineError> {
    let load = |content: Content| match content {
        Content::Memory(bytes) => Ok(bytes),
        Content::Spilled(extent) => spill.read(extent).map(Bytes::from),
    };
    let groups = match <[Group; 1]>::try_from(groups) {
        Ok([Group { content, bytes, metadata, .. }]) => {
            return Ok(Sent {
                path: uploader.send_whole(load(content)?)?,
                rows: metadata.num_rows() as u64,
                bytes,
            });
        }
        Err(groups) => groups,
    };

    let bounds = groups.iter().filter_map(|group| group.bounds).reduce(Bounds::union);
    let (path, sink) = uploader.open_stream()?;
    let mut file = encoder.file_writer(sink).map_err(internal)?;
    for Group { content, metadata, .. } in groups {
        let bytes = load(content)?;
        let mut group = file.next_row_group().map_err(internal)?;
        for column in metadata.columns() {
            let chunk = ColumnCloseResult {
                bytes_written: column.compressed_size() as u64,
                rows_written: metadata.num_rows() as u64,
                metadata: column.clone(),
                bloom_filter: None,
                column_index: None,
                offset_index: None,
            };
            group.append_column(&bytes, chunk).map_err(internal)?;
        }
        group.close().map_err(internal)?;
    }
    encoder.add_geo_metadata(&mut file, bounds);
    let rows = file.finish().map_err(internal)?.file_metadata().num_rows() as u64;
    let bytes = file.bytes_written() as u64;
    file.inner_mut().finish()?;
    Ok(Sent { path, rows, bytes })
}
