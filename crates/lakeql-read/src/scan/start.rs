//! The methods of a reader that read.

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Fields};

use super::threads::Scan;
use crate::error::ReadError;
use crate::evidence::Evidence;
use crate::fault::RowFault;
use crate::json_schema;
use crate::options::{ChunkSize, ReadOptions};
use crate::pending::encoding;
use crate::reader::{Reader, Seen};
use crate::shape::{Member, Shape};
use crate::source::{Content, Source};
use crate::spellings::Spellings;
use crate::typed::chunk::has_nanos;
use crate::typed::stream::spooled;
use crate::types::TypeOrigin;

impl Reader {
    /// Checks the options and samples the first records.
    pub fn open(mut sources: Vec<Source>, options: ReadOptions) -> Result<Self, ReadError> {
        encoding(&options)?;
        let mut shape = match &options.json_schema {
            Some(schema) => json_schema::record_shape(schema)?,
            None => Shape::default(),
        };
        shape.fixed = Some((DataType::Struct(Fields::empty()).into(), TypeOrigin::Input));
        let spellings =
            Spellings::declaring(shape.members.iter().map(|member| member.name.clone()).collect());
        shape.state_mark(options.decimal_mark);
        for (name, _) in sources.iter_mut().flat_map(|source| &mut source.keys) {
            spellings.respell(std::slice::from_mut(name));
        }
        let sources = sources.into_iter().map(replayable_if_needed).collect::<Result<_, _>>()?;
        let scan = Self {
            sources,
            options,
            shape,
            spellings,
            seen: Seen::default(),
            restarts: 0,
            is_surveyed: false,
        }
        .scan();
        scan.sample()?;
        Ok(scan.finish())
    }

    /// Starts a pass over the input.
    pub fn scan(self) -> Scan {
        Scan::new(self)
    }

    /// Starts a pass whose chunks are told what is rejected, through [`Chunk::reject`](crate::Chunk::reject).
    pub fn scan_with_rejects(mut self) -> Scan {
        for Member { shape, .. } in &mut self.shape.members {
            shape.kept = shape.is_mixed().then_some(Evidence::NONE);
        }
        self.scan()
    }

    /// Reads everything into memory, on this thread. The first faulty record is an error.
    pub fn read_all(self) -> Result<Vec<RecordBatch>, ReadError> {
        self.read_in_chunks(ChunkSize::default())
    }

    /// As [`read_all`](Self::read_all), with batches of a chosen size.
    pub fn read_in_chunks(mut self, size: ChunkSize) -> Result<Vec<RecordBatch>, ReadError> {
        loop {
            self.schema()?;
            let scan = self.scan();
            match collect(&scan, size) {
                Err(ReadError::Widened) => self = scan.settle(1, &|| false)?,
                batches => return batches,
            }
        }
    }
}

/// Only the values tell whether nanoseconds are needed, which can take a second pass.
fn replayable_if_needed(source: Source) -> Result<Source, ReadError> {
    let Content::BatchStream(schema, reader) = &source.content else { return Ok(source) };
    if !has_nanos(&DataType::Struct(schema.fields().clone())) {
        return Ok(source);
    }
    match reader.take() {
        Some(reader) => spooled(&source.name, reader),
        None => Ok(source),
    }
}

fn collect(scan: &Scan, size: ChunkSize) -> Result<Vec<RecordBatch>, ReadError> {
    let mut batches = Vec::new();
    while let Some(mut chunk) = scan.next_chunk(size) {
        while let Some(batch) = chunk.next_batch()? {
            if let Some(RowFault { row, fault }) = batch.faults.into_iter().next() {
                return Err(ReadError::Record {
                    position: chunk.position(row),
                    fault: Box::new(fault),
                });
            }
            if batch.records.num_rows() > 0 {
                batches.push(batch.records);
            }
        }
    }
    Ok(batches)
}
