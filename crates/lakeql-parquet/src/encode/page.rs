//! Writes one page: its header, and its bytes through the codec.

use std::io::{self, Write};

use flate2::write::GzEncoder;
use parquet::basic::{Encoding, PageType};

use super::bits::put_zigzag;
use super::snappy::{Method, Snappy};
use crate::error::{Error, Result};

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
        file.splice(start..body, self.header.iter().copied());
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

    /// Writes Parquet's `PageHeader` in Thrift's compact form. There a field starts with one byte:
    /// how far its id is from the last one's, and its type.
    fn put_header(&self, size: usize, compressed_size: usize, out: &mut Vec<u8>) -> Result<()> {
        const NEXT_I32: u8 = 0x15;
        const DATA_PAGE_HEADER: u8 = 0x2c;
        const DICTIONARY_PAGE_HEADER: u8 = 0x4c;
        const END: u8 = 0;
        if i32::try_from(size.max(compressed_size)).is_err() {
            return Err(Error::Input("a row has more than 2 GiB in one column".into()));
        }
        let put_fields = |values: &[usize], out: &mut Vec<u8>| {
            for &value in values {
                out.push(NEXT_I32);
                put_zigzag(value as i64, out);
            }
        };
        put_fields(&[self.kind as usize, size, compressed_size], out);
        let (encoding, of_levels) = (self.encoding as usize, Encoding::RLE as usize);
        if self.kind == PageType::DICTIONARY_PAGE {
            out.push(DICTIONARY_PAGE_HEADER);
            put_fields(&[self.count, encoding], out);
        } else {
            out.push(DATA_PAGE_HEADER);
            put_fields(&[self.count, encoding, of_levels, of_levels], out);
        }
        out.extend([END, END]);
        Ok(())
    }
}
