//! Encodes a backlog as a Parquet file of one row group.
//!
//! The `parquet` crate supplies the schema and the bloom filters. The pages are written
//! here, because a whole column is at hand: its encoding can be chosen from all its values, and no
//! writer has to be set up for each column of each small file.
//!
//! ```text
//! array ─ levels ─ values ─ dictionary? ─ chunk ─ page ─ codec
//! ```

mod bits;
mod chunk;
mod dictionary;
mod levels;
mod matches;
mod page;
mod snappy;
mod statistics;
mod values;

use arrow_array::ArrayRef;
use parquet::arrow::ArrowSchemaConverter;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData, SortingColumn};
use parquet::schema::types::{ColumnDescPtr, SchemaDescPtr};

use self::chunk::{ChunkWriter, LeafColumn};
use self::levels::for_each_leaf;
use crate::error::{Error, Result};
use crate::footer::{FooterWriter, MAGIC};
use crate::geo::Bounds;
use crate::group::{Content, Group};
use crate::output::Output;
use crate::vocabulary::{Vocabulary, vocabularies};

/// All that the threads share to encode the row groups of one output.
pub(crate) struct Encoder<'a> {
    pub(crate) output: &'a Output,
    pub(crate) vocabularies: Vec<Vocabulary>,
    pub(crate) footer: FooterWriter,
    schema: SchemaDescPtr,
    leaves: Vec<LeafColumn>,
    sorting: Option<Vec<SortingColumn>>,
}

/// What one thread keeps from one row group to the next.
#[derive(Default)]
pub(crate) struct Workspace {
    chunks: ChunkWriter,
    /// The last file's size over that of its packed rows, to give the next one its room at once.
    size_ratio: Option<f64>,
}

impl<'a> Encoder<'a> {
    pub(crate) fn new(output: &'a Output, vocabulary_bytes: usize) -> Result<Self> {
        output.validate()?;
        let schema = SchemaDescPtr::new(ArrowSchemaConverter::new().convert(&output.schema)?);
        let sorted = |&column: &usize| {
            let leaf = (0..schema.num_columns())
                .find(|&leaf| schema.get_column_root_idx(leaf) == column)?;
            Some(SortingColumn { column_idx: leaf as i32, descending: false, nulls_first: false })
        };
        let sorting: Vec<_> = output.sort_by.iter().filter_map(sorted).collect();

        let filtered = &output.options.bloom_filters;
        let is_unknown = |name: &&String| !schema.columns().iter().any(|leaf| holds(name, leaf));
        if let Some(name) = filtered.iter().find(is_unknown) {
            let problem = format!("names {name:?}, which is not a stored column");
            return Err(Error::Setting { setting: "a bloom filter", problem });
        }
        let leaf = |leaf: &ColumnDescPtr| {
            LeafColumn::new(leaf.clone(), filtered.iter().any(|name| holds(name, leaf)))
        };
        Ok(Self {
            output,
            vocabularies: vocabularies(output.schema.fields(), vocabulary_bytes),
            footer: FooterWriter::new(output, schema.clone())?,
            leaves: schema.columns().iter().map(leaf).collect(),
            sorting: Some(sorting).filter(|columns| !columns.is_empty()),
            schema,
        })
    }

    /// `columns` makes each only when its turn comes, so that one at a time is in memory. Text may
    /// come as binary or as a dictionary.
    pub(crate) fn encode(
        &self,
        columns: impl Iterator<Item = Result<ArrayRef>>,
        packed_bytes: usize,
        workspace: &mut Workspace,
    ) -> Result<Group> {
        const FOOTER_BYTES_PER_COLUMN: usize = 192;
        let expected = packed_bytes as f64 * workspace.size_ratio.unwrap_or(1.0).min(2.0) * 1.1;
        let footer_room = FOOTER_BYTES_PER_COLUMN * (self.leaves.len() + 1);
        let mut file = Vec::with_capacity(expected as usize + footer_room);
        file.extend(MAGIC);

        let (mut chunks, mut filters) = (Vec::with_capacity(self.leaves.len()), Vec::new());
        let (mut rows, mut bounds) = (0, None);
        for (place, (field, column)) in self.output.schema.fields().iter().zip(columns).enumerate()
        {
            let column = column?;
            rows = column.len();
            if self.output.geometry == Some(place) {
                bounds = Bounds::of(&column);
            }
            for_each_leaf(field, &column, &mut |array, levels| {
                let leaf = &self.leaves[chunks.len()];
                let (chunk, filter) =
                    workspace.chunks.write(leaf, array, levels, self.output, &mut file)?;
                filters.extend(filter.map(|filter| (chunks.len(), filter)));
                chunks.push(chunk);
                Ok(())
            })?;
        }
        // Some readers fetch a row group as one range, so the filters follow all its pages.
        for (place, filter) in filters {
            let start = file.len();
            filter.write(&mut file)?;
            chunks[place] = (chunks[place].clone().into_builder())
                .set_bloom_filter_offset(Some(start as i64))
                .set_bloom_filter_length(Some((file.len() - start) as i32))
                .build()?;
        }
        workspace.size_ratio = Some(file.len() as f64 / packed_bytes.max(1) as f64);

        let group = RowGroupMetaData::builder(self.schema.clone())
            .set_num_rows(rows as i64)
            .set_total_byte_size(chunks.iter().map(ColumnChunkMetaData::uncompressed_size).sum())
            .set_column_metadata(chunks)
            .set_sorting_columns(self.sorting.clone())
            .set_file_offset(MAGIC.len() as i64)
            .set_ordinal(0)
            .build()?;
        let footer = Box::new(self.footer.write(vec![group], bounds, &mut file));
        if file.capacity() > 2 * file.len() {
            file.shrink_to_fit();
        }
        Ok(Group {
            bytes: file.len() as u64,
            content: Content::Memory(file.into(), footer),
            bounds,
        })
    }
}

/// Whether `name` is the dotted path of `leaf`, or of a column that holds it.
fn holds(name: &str, leaf: &ColumnDescPtr) -> bool {
    let parts = leaf.path().parts();
    (1..=parts.len()).any(|depth| parts[..depth].join(".") == name)
}
