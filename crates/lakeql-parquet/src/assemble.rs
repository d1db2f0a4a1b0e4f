//! Joins row groups into one file, without decoding or copying them.

use bytes::Bytes;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};

use crate::error::{Error, Result};
use crate::footer::{FooterWriter, MAGIC};
use crate::geo::Bounds;
use crate::group::Group;
use crate::sink::{FileId, Sink};
use crate::spill::Spill;

/// A file that streams to the sink as its row groups come. `T` is the sink's stream.
pub(crate) struct OpenFile<T> {
    stream: T,
    groups: Vec<RowGroupMetaData>,
    bounds: Option<Bounds>,
    bytes: u64,
}

impl<T> OpenFile<T> {
    pub(crate) fn new<S: Sink<Stream = T>>(sink: &S, id: FileId) -> Result<Box<Self>, S::Error> {
        let mut stream = sink.open(id)?;
        sink.append(&mut stream, Bytes::from_static(MAGIC))?;
        Ok(Box::new(Self { stream, groups: Vec::new(), bounds: None, bytes: MAGIC.len() as u64 }))
    }

    pub(crate) fn append<S: Sink<Stream = T, Error: From<Error>>>(
        &mut self,
        sink: &S,
        group: Group,
        spill: &Spill,
    ) -> Result<(), S::Error> {
        self.bounds = self.bounds.into_iter().chain(group.bounds).reduce(Bounds::union);
        let (alone, footer) = group.content.load(spill)?;
        for group in footer.into_builder().take_row_groups() {
            let filters = group.columns().iter().filter_map(|column| column.bloom_filter_length());
            let length = group.compressed_size() + filters.map(i64::from).sum::<i64>();
            self.groups.push(self.moved_to_end(group)?);
            self.bytes += length as u64;
            sink.append(&mut self.stream, alone.slice(MAGIC.len()..MAGIC.len() + length as usize))?;
        }
        Ok(())
    }

    fn moved_to_end(&self, group: RowGroupMetaData) -> Result<RowGroupMetaData> {
        let end = self.bytes as i64;
        let moved = |offset: i64| offset - MAGIC.len() as i64 + end;
        let move_column = |column: ColumnChunkMetaData| {
            let (data, dictionary) = (column.data_page_offset(), column.dictionary_page_offset());
            let filter = column.bloom_filter_offset();
            let column = column.into_builder().set_data_page_offset(moved(data));
            let column = column.set_dictionary_page_offset(dictionary.map(moved));
            column.set_bloom_filter_offset(filter.map(moved)).build()
        };
        let mut group =
            group.into_builder().set_ordinal(self.groups.len() as i32).set_file_offset(end);
        let columns = group.take_columns().into_iter().map(move_column);
        Ok(group.set_column_metadata(columns.collect::<Result<_, _>>()?).build()?)
    }

    pub(crate) fn finish<S: Sink<Stream = T>>(
        mut self,
        sink: &S,
        writer: &FooterWriter,
    ) -> Result<(), S::Error> {
        let mut end = Vec::new();
        let footer = writer.write(self.groups, self.bounds, &mut end);
        sink.append(&mut self.stream, end.into())?;
        sink.finish(self.stream, &footer)
    }
}
