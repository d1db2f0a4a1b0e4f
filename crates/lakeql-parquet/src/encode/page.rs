//! Writes one page: its header, and its bytes through the codec.

use std::io::{self, Write};

use flate2::write::GzEncoder;
use parquet::basic::{Encoding, PageType};

use super::snappy::{Method, Snappy};
use crate::error::{Error, Result};
use crate::thrift::put_struct;

pub(super) struct Page<'a> {
    pub(super) kind: PageType,
    pub(super) encoding: Encoding,
    /// The entries of a dictionary, or the slots of a data page.
    pub(super) count: usize,
    pub(super) levels: &'a [u8],
    pub(super) values: &'a [u8],
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Codec {
    None,
    Snappy(Method),
    Zstd(i32),
    Gzip(u32),
}

/// One thread's compressors.
#[derive(Default)]
pub(super) struct PageWriter {
    pub(super) snappy: Snappy,
    zstd: Option<(i32, zstd::stream::raw::Encoder<'static>)>,
    header: Vec<u8>,
}

impl PageWriter {
    /// Returns the size that the page would have without a codec, header included.
    pub(super) fn write(
        &mut self,
        page: &Page<'_>,
        codec: Codec,
        file: &mut Vec<u8>,
    ) -> Result<usize> {
        let size = page.levels.len() + page.values.len();
        // The true header is nearly always as long as this one, so the page seldom has to move.
        let start = file.len();
        page.put_header(size, size, file)?;
        let body = file.len();
        match codec {
            Codec::None => _ = page.copy_to(&mut *file),
            Codec::Snappy(method) => self.snappy.write(page.levels, page.values, method, file)?,
            Codec::Zstd(level) => self.zstd(page, level, file).map_err(internal)?,
            Codec::Gzip(level) => {
                let gzip = GzEncoder::new(&mut *file, flate2::Compression::new(level));
                page.copy_to(gzip).and_then(GzEncoder::finish).map_err(internal)?;
            }
        }
        self.header.clear();
        page.put_header(size, file.len() - body, &mut self.header)?;
        match self.header.len() == body - start {
            true => file[start..body].copy_from_slice(&self.header),
            false => _ = file.splice(start..body, self.header.iter().copied()),
        }
        Ok(self.header.len() + size)
    }

    fn zstd(&mut self, page: &Page<'_>, level: i32, file: &mut Vec<u8>) -> io::Result<()> {
        let mut context = match self.zstd.take() {
            Some((own_level, context)) if own_level == level => context,
            _ => zstd::stream::raw::Encoder::new(level)?,
        };
        context.set_pledged_src_size(Some((page.levels.len() + page.values.len()) as u64))?;
        let mut writer = page.copy_to(zstd::stream::zio::Writer::new(file, context))?;
        writer.finish()?;
        self.zstd = Some((level, writer.into_inner().1));
        Ok(())
    }
}

/// A codec's failure is not one of the temporary file.
fn internal(error: io::Error) -> Error {
    Error::Internal(error.into())
}

impl Page<'_> {
    fn copy_to<W: Write>(&self, mut out: W) -> io::Result<W> {
        out.write_all(self.levels)?;
        out.write_all(self.values).map(|()| out)
    }

    /// Writes Parquet's `PageHeader`.
    fn put_header(&self, size: usize, compressed_size: usize, out: &mut Vec<u8>) -> Result<()> {
        const OF_DATA: u8 = 5;
        const OF_DICTIONARY: u8 = 7;
        if i32::try_from(size.max(compressed_size)).is_err() {
            return Err(Error::Input("a row has more than 2 GiB in one column".into()));
        }
        let is_data = self.kind == PageType::DATA_PAGE;
        let encoding_of_levels = is_data.then_some(Encoding::RLE as i32);
        put_struct(0, out, |fields| {
            fields.i32(1, self.kind as i32);
            fields.i32(2, size as i32);
            fields.i32(3, compressed_size as i32);
            fields.nested(if is_data { OF_DATA } else { OF_DICTIONARY }, |fields| {
                fields.i32(1, self.count as i32);
                fields.i32(2, self.encoding as i32);
                fields.i32(3, encoding_of_levels);
                fields.i32(4, encoding_of_levels);
            });
        });
        Ok(())
    }
}
