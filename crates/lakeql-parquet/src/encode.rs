//! Encodes a backlog as a Parquet file of one row group.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use arrow_array::ArrayRef;
use arrow_schema::SchemaRef;
use bytes::Bytes;
use foldhash::HashMap;
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression as Codec, GzipLevel, ZstdLevel};
use parquet::errors::Result;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, SortingColumn};
use parquet::file::properties::{
    EnabledStatistics, WriterProperties, WriterPropertiesBuilder, WriterPropertiesPtr,
};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter, TrackedWrite};
use parquet::schema::types::SchemaDescPtr;

use crate::encodings;
use crate::error::Error;
use crate::footer::{BYTES_PER_CHUNK, FooterWriter};
use crate::geo::Bounds;
use crate::output::Output;
use crate::portable::conform_statistics;
use crate::settings::Compression;
use crate::spill::{Extent, Spill};
use crate::sync::lock;
use crate::vocabulary::{Vocabulary, vocabularies};

/// How a Parquet file starts.
pub(crate) const MAGIC: &[u8] = b"PAR1";
/// The writer lists the rows that it is given, and a short list stays in the cache.
const SLICE_ROWS: usize = 8192;
/// Below this, a file is mostly its footer, and no encoding is worth choosing.
const FEW_ROWS: usize = 100;
/// How many row groups reuse the choices made for one. The data may change along the input.
const REUSES: usize = 31;

/// A row group, as a file of its own. Most partitions have only one, and then that is their file.
pub(crate) struct Group {
    pub(crate) content: Content,
    pub(crate) bytes: u64,
    pub(crate) bounds: Option<Bounds>,
}

pub(crate) enum Content {
    Memory(Bytes, Box<ParquetMetaData>),
    Spilled(Extent),
}

impl Content {
    /// The file and its footer.
    pub(crate) fn load(self, spill: &Spill) -> Result<(Bytes, ParquetMetaData), Error> {
        match self {
            Self::Memory(file, footer) => Ok((file, *footer)),
            Self::Spilled(extent) => {
                let file = Bytes::from(spill.read(extent)?);
                let footer = ParquetMetaDataReader::new().parse_and_finish(&file)?;
                Ok((file, footer))
            }
        }
    }
}

impl Group {
    pub(crate) fn held(&self) -> usize {
        match &self.content {
            Content::Memory(file, footer) => {
                file.len() + footer.file_metadata().schema_descr().num_columns() * BYTES_PER_CHUNK
            }
            Content::Spilled(_) => 0,
        }
    }
}

pub(crate) struct Encoder<'a> {
    pub(crate) output: &'a Output,
    pub(crate) vocabularies: Vec<Vocabulary>,
    pub(crate) footer: FooterWriter,
    schema: SchemaRef,
    parquet_schema: SchemaDescPtr,
    base: WriterPropertiesPtr,
    plain: ArrowRowGroupWriterFactory,
    /// A dictionary pays only in a group with enough rows, so each size has its own choices.
    by_size: Mutex<HashMap<u32, Choices>>,
}

/// Each column's encoding and codec.
struct Choices {
    writers: Arc<ArrowRowGroupWriterFactory>,
    reuses: usize,
}

/// The pages of each scalar column.
struct Encoded {
    chunks: Vec<ArrowColumnChunk>,
    bounds: Option<Bounds>,
}

impl<'a> Encoder<'a> {
    pub(crate) fn new(output: &'a Output, vocabulary_bytes: usize) -> Result<Self, Error> {
        output.validate()?;
        let schema = output.schema.clone();
        let level = output.options.compression_level;
        let parquet_schema = Arc::new(ArrowSchemaConverter::new().convert(&schema)?);
        let sorted = |&column: &usize| {
            let leaf = (0..parquet_schema.num_columns())
                .find(|&leaf| parquet_schema.get_column_root_idx(leaf) == column)?;
            Some(SortingColumn { column_idx: leaf as i32, descending: false, nulls_first: false })
        };
        let sorting: Vec<_> = output.sort_by.iter().filter_map(sorted).collect();
        let base = WriterProperties::builder()
            .set_compression(match output.compression {
                Compression::Snappy => Codec::SNAPPY,
                Compression::Zstd => Codec::ZSTD(ZstdLevel::try_new(level.unwrap_or(1))?),
                Compression::Gzip => Codec::GZIP(GzipLevel::try_new(level.unwrap_or(6) as u32)?),
                Compression::None => Codec::UNCOMPRESSED,
            })
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_write_batch_size(SLICE_ROWS)
            .set_data_page_row_count_limit(64 << 10)
            // The writer copies a page several times, which is quick while it fits in the cache.
            .set_data_page_size_limit(256 << 10)
            .set_sorting_columns(Some(sorting).filter(|columns| !columns.is_empty()));
        let plain = writers(&schema, &parquet_schema, base.clone().set_dictionary_enabled(false))?;
        let base = Arc::new(base.build());
        let vocabularies = vocabularies(schema.fields(), vocabulary_bytes);
        let footer = FooterWriter::new(output, parquet_schema.clone());
        Ok(Self {
            output,
            vocabularies,
            footer,
            schema,
            parquet_schema,
            base,
            plain,
            by_size: Mutex::default(),
        })
    }

    /// Encodes `rows` rows. `columns` makes each only when its turn comes, so that one at a time
    /// is in memory.
    pub(crate) fn encode<I: Iterator<Item = Result<ArrayRef>>>(
        &self,
        rows: usize,
        columns: impl Fn() -> I,
    ) -> Result<Group> {
        if rows < FEW_ROWS {
            return self.as_file(self.encode_columns(&self.plain, &mut columns())?);
        }
        let size_class = rows.ilog2();
        if let Some(writers) = self.reuse_choices(size_class) {
            return self.as_file(self.encode_columns(&writers, &mut columns())?);
        }
        let writers = |properties| writers(&self.schema, &self.parquet_schema, properties);
        let base = WriterProperties::clone(&self.base).into_builder();
        let trial = encodings::suit_values(
            base,
            &self.parquet_schema,
            self.output.version,
            &mut columns(),
        )?;
        let encoded = self.encode_columns(&writers(trial.clone())?, &mut columns())?;
        let results = encoded.chunks.iter().map(|chunk| &chunk.close().metadata);
        let writers = Arc::new(writers(encodings::drop_idle_snappy(trial, results))?);
        lock(&self.by_size).insert(size_class, Choices { writers, reuses: 0 });
        self.as_file(encoded)
    }

    fn reuse_choices(&self, size_class: u32) -> Option<Arc<ArrowRowGroupWriterFactory>> {
        let mut by_size = lock(&self.by_size);
        let choices = by_size.get_mut(&size_class)?;
        choices.reuses += 1;
        // Other threads go on with the old choices while one makes new ones.
        (choices.reuses != REUSES + 1).then(|| choices.writers.clone())
    }

    fn encode_columns(
        &self,
        writers: &ArrowRowGroupWriterFactory,
        columns: &mut dyn Iterator<Item = Result<ArrayRef>>,
    ) -> Result<Encoded> {
        let mut writers = writers.create_column_writers(0)?.into_iter();
        let (mut chunks, mut bounds) = (Vec::with_capacity(writers.len()), None);
        for (place, (field, column)) in self.schema.fields().iter().zip(columns).enumerate() {
            let column = column?;
            if self.output.geometry == Some(place) {
                bounds = Bounds::of(&column);
            }
            let mut own = Vec::new();
            for start in (0..column.len()).step_by(SLICE_ROWS) {
                let slice = column.slice(start, SLICE_ROWS.min(column.len() - start));
                let leaves = compute_leaves(field, &slice)?;
                own.extend(writers.by_ref().take(leaves.len() - own.len()));
                own.iter_mut().zip(&leaves).try_for_each(|(writer, leaf)| writer.write(leaf))?;
            }
            for writer in own {
                let mut chunk = writer.close()?;
                let metadata = &mut chunk.close_mut().metadata;
                *metadata = conform_statistics(metadata.clone())?;
                chunks.push(chunk);
            }
        }
        Ok(Encoded { chunks, bounds })
    }

    fn as_file(&self, Encoded { chunks, bounds }: Encoded) -> Result<Group> {
        const FOOTER_BYTES_PER_COLUMN: u64 = 256;
        let size: u64 =
            chunks.iter().map(|chunk| chunk.close().bytes_written + FOOTER_BYTES_PER_COLUMN).sum();
        let mut file = TrackedWrite::new(Vec::with_capacity(size as usize + 512));
        file.write_all(MAGIC)?;
        let (schema, properties) = (self.parquet_schema.clone(), self.base.clone());
        let mut group = SerializedRowGroupWriter::new(schema, properties, &mut file, 0, None);
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        let groups = vec![Arc::unwrap_or_clone(group.close()?)];

        let mut file = file.into_inner()?;
        let footer = Box::new(self.footer.write(groups, bounds, &mut file)?);
        Ok(Group {
            bytes: file.len() as u64,
            content: Content::Memory(file.into(), footer),
            bounds,
        })
    }
}

fn writers(
    schema: &SchemaRef,
    parquet_schema: &SchemaDescPtr,
    properties: WriterPropertiesBuilder,
) -> Result<ArrowRowGroupWriterFactory> {
    let root = parquet_schema.root_schema_ptr();
    let file = SerializedFileWriter::new(io::sink(), root, Arc::new(properties.build()))?;
    ArrowRowGroupWriterFactory::try_new(&file, schema.clone())
}
