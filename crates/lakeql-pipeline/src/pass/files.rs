//! Names the files of a pass, hands them to the uploader, and keeps their facts.

use std::collections::BTreeMap;
use std::sync::Mutex;

use bytes::Bytes;
use lakeql_parquet::{FileId, Sink};
use lakeql_partition::{FileName, FileNaming, PartitionPath};
use lakeql_table::FileFacts;
use parquet::file::metadata::ParquetMetaData;

use super::partitions::PartitionNumbers;
use super::stamp::Stamp;
use super::upload::{Slot, Upload, Uploader};
use crate::bind::Target;
use crate::control::Control;
use crate::error::PipelineError;
use crate::facts::{outline, schema_version, with_ranges};
use crate::sync::lock;

/// Beyond this many files, the ranges of their columns would take more memory than their rows.
const MOST_FILES_WITH_RANGES: usize = 10_000;

/// A file that has been handed to storage.
pub(crate) struct WrittenFile {
    /// The index of its target.
    pub(crate) target: usize,
    pub(crate) partition: PartitionPath,
    pub(crate) slot: Slot,
    pub(crate) facts: FileFacts,
}

pub(super) struct Files<'a> {
    pub(super) targets: &'a [Target],
    pub(super) partitions: &'a [Mutex<PartitionNumbers>],
    pub(super) uploader: &'a Uploader,
    pub(super) idle_streams: usize,
    pub(super) control: &'a Control,
    pub(super) stamp: &'a Stamp,
    /// That of each target.
    pub(super) schemas: Vec<String>,
    pub(super) written: Mutex<BTreeMap<FileId, WrittenFile>>,
}

pub(super) fn schemas(targets: &[Target]) -> Vec<String> {
    targets.iter().map(|target| schema_version(target.output.schema.fields())).collect()
}

pub(super) struct Stream {
    id: FileId,
    upload: Upload,
    bytes: u64,
}

impl Files<'_> {
    fn partition(&self, id: FileId) -> PartitionPath {
        lock(&self.partitions[id.output]).paths[id.partition as usize].clone()
    }

    /// A numbered file gets its name only at the commit.
    fn final_path(&self, id: FileId) -> Option<String> {
        let Target { change, output, .. } = &self.targets[id.output];
        let name = match change.dataset.layout().naming() {
            FileNaming::Uuid => FileName::Uuid(self.stamp.next_name()),
            FileNaming::Feed => FileName::FeedPart {
                id: self.stamp.first_name,
                load_time: self.stamp.load_time,
                part: id.index as u32,
                codec: output.compression.parquet_name(),
            },
            _ => return None,
        };
        Some(change.dataset.path(&change.dataset.layout().file_path(&self.partition(id), name)))
    }

    fn add(&self, id: FileId, slot: Slot, bytes: u64, footer: &ParquetMetaData) {
        let mut facts = outline(footer, bytes, self.schemas[id.output].clone());
        if slot.index < MOST_FILES_WITH_RANGES {
            facts = with_ranges(facts, footer);
        }
        let file = WrittenFile { target: id.output, partition: self.partition(id), slot, facts };
        lock(&self.written).insert(id, file);
        self.control.add_file();
    }

    /// By target and partition, and then in the order of their rows.
    pub(super) fn into_written(self) -> Vec<WrittenFile> {
        let mut files = Vec::from_iter(std::mem::take(&mut *lock(&self.written)).into_values());
        files.sort_by(|a, b| (a.target, &a.partition).cmp(&(b.target, &b.partition)));
        files
    }
}

impl Sink for Files<'_> {
    type Error = PipelineError;
    type Stream = Stream;

    fn open(&self, id: FileId) -> Result<Stream, PipelineError> {
        Ok(Stream { id, upload: self.uploader.open_stream(self.final_path(id))?, bytes: 0 })
    }

    fn append(&self, stream: &mut Stream, part: Bytes) -> Result<(), PipelineError> {
        stream.bytes += part.len() as u64;
        stream.upload.send(part)
    }

    fn finish(&self, stream: Stream, footer: &ParquetMetaData) -> Result<(), PipelineError> {
        stream.upload.finish().map(|slot| self.add(stream.id, slot, stream.bytes, footer))
    }

    fn put(&self, id: FileId, file: Bytes, footer: &ParquetMetaData) -> Result<(), PipelineError> {
        let bytes = file.len() as u64;
        self.uploader
            .send_whole(self.final_path(id), file)
            .map(|slot| self.add(id, slot, bytes, footer))
    }

    fn idle_streams(&self) -> usize {
        self.idle_streams
    }
}
