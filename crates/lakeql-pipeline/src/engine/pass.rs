//! One pass over the input, from the reader's chunks to staged files.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Mutex;

use arrow_schema::Schema;
use bytes::Bytes;
use lakeql_parquet::{Chunk, ChunkSize, FileId, Input, Output, Rows, Sink};
use lakeql_read::Scan;
use parquet::file::metadata::ParquetMetaData;

use super::partitions::PartitionNumbers;
use super::route::{Routed, Router};
use super::upload::{Upload, Uploader};
use super::{Limits, lock};
use crate::control::Run;
use crate::plan::Plan;
use crate::plan::names::{resolve, unknown_column};
use crate::plan::target::Target;
use crate::rejects::Rejects;
use crate::state::staged::StagedFile;
use crate::{FileOptions, PipelineError};

pub(crate) struct Pass<'a> {
    pub(crate) scan: &'a Scan,
    pub(crate) plan: &'a Plan,
    pub(crate) limits: Limits,
    pub(crate) options: &'a FileOptions,
    /// The size of the input, if it is uncompressed text.
    pub(crate) text_size: Option<u64>,
    pub(crate) takes_rejects: bool,
    /// In a feed, a value that does not fit starts a version, and is no reason to reject a record.
    pub(crate) stops_at_drift: bool,
    pub(crate) uploader: &'a Uploader,
    pub(crate) run: &'a Run,
}

pub(crate) struct Written {
    /// By target and partition, and then in the order of their rows.
    pub(crate) files: Vec<StagedFile>,
    pub(crate) records_read: u64,
    pub(crate) rejects: Rejects,
}

/// What the threads of a pass share.
struct Shared<'a> {
    pass: &'a Pass<'a>,
    /// One for each target.
    partitions: Vec<Mutex<PartitionNumbers>>,
    tally: Mutex<Tally>,
    files: Mutex<BTreeMap<FileId, StagedFile>>,
}

#[derive(Default)]
struct Tally {
    records_read: u64,
    rejects: Rejects,
}

impl Pass<'_> {
    pub(crate) fn run(&self) -> Result<Written, PipelineError> {
        let targets = &self.plan.targets;
        let outputs = targets.iter().map(|target| self.output(target));
        let outputs: Vec<Output> = outputs.collect::<Result<_, _>>()?;
        let shared = Shared {
            pass: self,
            partitions: targets.iter().map(|_| Mutex::default()).collect(),
            tally: Mutex::default(),
            files: Mutex::default(),
        };
        lakeql_parquet::write(&outputs, self.options.resources(), &shared, &shared, || {
            if self.uploader.has_failed() {
                Err(PipelineError::Cancelled)
            } else {
                self.run.check()
            }
        })?;

        let Tally { records_read, rejects } = take(&mut *lock(&shared.tally));
        let mut files: Vec<_> = take(&mut *lock(&shared.files)).into_values().collect();
        files.sort_by(|a, b| (a.area, &a.partition).cmp(&(b.area, &b.partition)));
        Ok(Written { files, records_read, rejects })
    }

    fn output(&self, target: &Target) -> Result<Output, PipelineError> {
        let mut output = Output::new(Schema::new(target.stored.clone()));
        output.sort_by.clone_from(&target.sort_by);
        output.geometry = target.stored_geometry;
        output.compression = self.options.compression;
        output.version = self.options.parquet_version;
        output.file_size = self.options.file_size;
        output.options = self.options.parquet.clone();
        for name in take(&mut output.options.bloom_filters) {
            let path = resolve(&target.named, &name)
                .ok_or_else(|| unknown_column("--bloom-filter", &name, &target.named))?;
            // A directory's column is not stored, and needs no filter.
            if target.stored.find(&path[0].name).is_some() {
                let names: Vec<&str> = path.iter().map(|column| &*column.name).collect();
                output.options.bloom_filters.push(names.join("."));
            }
        }
        Ok(output)
    }
}

impl<'a> Input for Shared<'a> {
    type Error = PipelineError;
    type Worker = Router<'a>;
    type Payload = Routed;

    fn worker(&self) -> Router<'a> {
        Router::new(self.pass.plan, self.pass.takes_rejects)
    }

    fn read(
        &self,
        router: &mut Router<'a>,
        ChunkSize { batch_bytes, max_bytes, .. }: ChunkSize,
        rows: &mut Rows<'_>,
    ) -> Option<Chunk<Self>> {
        let Pass { scan, plan, options, .. } = self.pass;
        let chunk = scan.next_chunk(lakeql_read::ChunkSize { batch_bytes, max_bytes })?;
        let number = chunk.sequence();
        let payload = router.route(chunk, rows, &|target, paths| {
            let mut known = lock(&self.partitions[target]);
            let numbers = paths.iter().map(|path| known.number(path)).collect();
            known.check(&plan.targets[target].placement, options.max_partitions).map(|()| numbers)
        });
        Some(Chunk { number, payload })
    }

    fn accept(&self, Routed { records, bad_records }: Routed) -> Result<(), PipelineError> {
        let Tally { records_read, rejects } = &mut *lock(&self.tally);
        for bad in bad_records {
            if !self.pass.takes_rejects || (self.pass.stops_at_drift && bad.is_drift()) {
                return Err(bad.error(*records_read));
            }
            let (index, reason) = (*records_read + bad.index, bad.reason(*records_read));
            rejects.add(index, &bad.position, &reason, &bad.raw)?;
        }
        *records_read += records;
        self.pass.run.control.set_read(*records_read, self.pass.scan.bytes_read());
        Ok(())
    }

    fn size_hint(&self) -> Option<u64> {
        self.pass.text_size
    }
}

struct Stream {
    id: FileId,
    upload: Upload,
    bytes: u64,
}

impl Sink for Shared<'_> {
    type Error = PipelineError;
    type Stream = Stream;

    fn open(&self, id: FileId) -> Result<Stream, PipelineError> {
        Ok(Stream { id, upload: self.pass.uploader.open_stream()?, bytes: 0 })
    }

    fn append(&self, stream: &mut Stream, part: Bytes) -> Result<(), PipelineError> {
        stream.bytes += part.len() as u64;
        stream.upload.send(part)
    }

    fn finish(&self, stream: Stream, footer: &ParquetMetaData) -> Result<(), PipelineError> {
        stream.upload.finish().map(|path| self.add_file(stream.id, path, stream.bytes, footer))
    }

    fn put(&self, id: FileId, file: Bytes, footer: &ParquetMetaData) -> Result<(), PipelineError> {
        let bytes = file.len() as u64;
        self.pass.uploader.send_whole(file).map(|path| self.add_file(id, path, bytes, footer))
    }

    fn idle_streams(&self) -> usize {
        self.pass.limits.streams
    }
}

impl Shared<'_> {
    fn add_file(&self, id: FileId, path: String, bytes: u64, footer: &ParquetMetaData) {
        let Target { area, version, .. } = self.pass.plan.targets[id.output];
        let partition = lock(&self.partitions[id.output]).paths[id.partition as usize].clone();
        let rows = footer.file_metadata().num_rows() as u64;
        lock(&self.files).insert(id, StagedFile { path, area, version, partition, rows, bytes });
        self.pass.run.control.add_file();
    }
}
