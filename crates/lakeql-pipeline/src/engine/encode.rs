//! Encodes a backlog as a Parquet file of one row group.

use std::io::Write;
use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::Schema;
use bytes::Bytes;
use foldhash::HashMap;
use lakeql_partition::Point;
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression as Codec, Encoding, GzipLevel, ZstdLevel};
use parquet::errors::Result;
use parquet::file::metadata::{KeyValue, SortingColumn};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};

use super::spill::{Extent, Spill};
use super::{encodings, lock};
use crate::Compression;
use crate::plan::target::Target;

/// A row group, as a file of its own. Most partitions have only one, and then that is their file.
pub(super) struct Group {
    pub(super) content: Content,
    pub(super) bytes: u64,
    /// As its footer has them.
    pub(super) rows: u64,
    pub(super) bounds: Option<Bounds>,
}

pub(super) enum Content {
    Memory(Bytes),
    Spilled(Extent),
}

impl Content {
    pub(super) fn load(self, spill: &Spill) -> std::io::Result<Bytes> {
        match self {
            Self::Memory(bytes) => Ok(bytes),
            Self::Spilled(extent) => spill.read(extent).map(Bytes::from),
        }
    }
}

impl Group {
    pub(super) fn held(&self) -> usize {
        match &self.content {
            Content::Memory(bytes) => bytes.len(),
            Content::Spilled(_) => 0,
        }
    }
}

/// The box around some points: west, south, east, north.
#[derive(Clone, Copy)]
pub(super) struct Bounds([f64; 4]);

impl Bounds {
    fn of(points: &dyn Array) -> Option<Self> {
        let points = points.as_binary::<i32>().iter().flatten().filter_map(Point::from_wkb);
        points.map(|Point { x, y, .. }| Self([x, y, x, y])).reduce(Self::union)
    }

    pub(super) fn union(self, Self(b): Self) -> Self {
        let Self(a) = self;
        Self([a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
    }
}

pub(super) struct Encoder<'a> {
    pub(super) target: &'a Target,
    schema: Arc<Schema>,
    parquet_schema: SchemaDescriptor,
    base: WriterPropertiesBuilder,
    /// A dictionary pays only in a group with enough rows, so each size has its own choice.
    by_size: Mutex<HashMap<u32, Arc<WriterProperties>>>,
}

impl<'a> Encoder<'a> {
    pub(super) fn new(target: &'a Target, compression: Compression) -> Result<Self> {
        let schema = Arc::new(Schema::new(target.stored.clone()));
        let parquet_schema = ArrowSchemaConverter::new().convert(&schema)?;
        let sorted = |&column: &usize| {
            let leaf = (0..parquet_schema.num_columns())
                .find(|&leaf| parquet_schema.get_column_root_idx(leaf) == column)?;
            Some(SortingColumn { column_idx: leaf as i32, descending: false, nulls_first: false })
        };
        let sorting: Vec<_> = target.sort_by.iter().filter_map(sorted).collect();
        let base = WriterProperties::builder()
            .set_created_by(concat!("lakeql version ", env!("CARGO_PKG_VERSION")).into())
            .set_compression(match compression {
                Compression::Snappy => Codec::SNAPPY,
                Compression::Zstd => Codec::ZSTD(ZstdLevel::default()),
                Compression::Gzip => Codec::GZIP(GzipLevel::default()),
                Compression::None => Codec::UNCOMPRESSED,
            })
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_write_batch_size(8192)
            .set_data_page_row_count_limit(64 << 10)
            .set_sorting_columns(Some(sorting).filter(|columns| !columns.is_empty()));
        Ok(Self { target, schema, parquet_schema, base, by_size: Mutex::default() })
    }

    /// Encodes `rows` rows. `columns` makes each only when its turn comes, so that one at a time
    /// is in memory.
    pub(super) fn encode<I: Iterator<Item = Result<ArrayRef>>>(
        &self,
        rows: usize,
        columns: impl Fn() -> I,
    ) -> Result<Group> {
        let size_class = rows.max(1).ilog2();
        let known = lock(&self.by_size).get(&size_class).cloned();
        let properties = match known {
            Some(properties) => properties,
            None => {
                let properties = Arc::new(self.properties_for(&mut columns())?);
                lock(&self.by_size).entry(size_class).or_insert(properties).clone()
            }
        };
        self.write(properties, &mut columns())
    }

    fn properties_for(
        &self,
        columns: &mut dyn Iterator<Item = Result<ArrayRef>>,
    ) -> Result<WriterProperties> {
        let mut chosen = Vec::new();
        for column in columns {
            encodings::choose(&column?, &mut chosen);
        }
        let set = |builder: WriterPropertiesBuilder,
                   (leaf, encoding): (&ColumnDescPtr, Encoding)| {
            match encoding {
                Encoding::RLE_DICTIONARY => builder,
                other => builder
                    .set_column_dictionary_enabled(leaf.path().clone(), false)
                    .set_column_encoding(leaf.path().clone(), other),
            }
        };
        Ok(self.parquet_schema.columns().iter().zip(chosen).fold(self.base.clone(), set).build())
    }

    fn write(
        &self,
        properties: Arc<WriterProperties>,
        columns: &mut dyn Iterator<Item = Result<ArrayRef>>,
    ) -> Result<Group> {
        let mut file = SerializedFileWriter::new(
            Vec::new(),
            self.parquet_schema.root_schema_ptr(),
            properties,
        )?;
        let mut writers = ArrowRowGroupWriterFactory::try_new(&file, self.schema.clone())?
            .create_column_writers(0)?
            .into_iter();
        let (mut chunks, mut bounds) = (Vec::new(), None);
        for (place, (field, column)) in self.schema.fields().iter().zip(columns).enumerate() {
            let column = column?;
            if self.target.stored_geometry == Some(place) {
                bounds = Bounds::of(&column);
            }
            for (leaf, mut writer) in compute_leaves(field, &column)?.iter().zip(&mut writers) {
                writer.write(leaf)?;
                chunks.push(writer.close()?);
            }
        }

        const FOOTER_BYTES_PER_COLUMN: u64 = 256;
        let size: u64 =
            chunks.iter().map(|chunk| chunk.close().bytes_written + FOOTER_BYTES_PER_COLUMN).sum();
        file.inner_mut().reserve_exact(size as usize + 512);
        let mut group = file.next_row_group()?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        let rows = group.close()?.num_rows() as u64;
        self.add_geo_metadata(&mut file, bounds);
        let bytes = Bytes::from(file.into_inner()?);
        Ok(Group { bytes: bytes.len() as u64, content: Content::Memory(bytes), rows, bounds })
    }

    /// A writer for row groups that are encoded already.
    pub(super) fn file_writer<W: Write + Send>(&self, sink: W) -> Result<SerializedFileWriter<W>> {
        SerializedFileWriter::new(
            sink,
            self.parquet_schema.root_schema_ptr(),
            Arc::new(self.base.clone().build()),
        )
    }

    pub(super) fn add_geo_metadata<W: Write + Send>(
        &self,
        file: &mut SerializedFileWriter<W>,
        bounds: Option<Bounds>,
    ) {
        let Some(place) = self.target.stored_geometry else { return };
        let name = self.schema.field(place).name();
        // An empty list of types allows points with and without a third coordinate.
        let mut column = serde_json::json!({ "encoding": "WKB", "geometry_types": [] });
        if let Some(Bounds(corners)) = bounds {
            column["bbox"] = corners.to_vec().into();
        }
        let geo = serde_json::json!({ "version": "1.1.0", "primary_column": name, "columns": { name: column } });
        file.append_key_value_metadata(KeyValue::new("geo".into(), geo.to_string()));
    }
}
