//! An encoded row group that waits for its file.

use bytes::Bytes;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use crate::error::Result;
use crate::footer::BYTES_PER_CHUNK;
use crate::geo::Bounds;
use crate::spill::{Extent, Spill};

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
    pub(crate) fn spill(&mut self, spill: &Spill) -> Result<()> {
        if let Self::Memory(file, _) = self {
            *self = Self::Spilled(spill.write([&file[..]])?);
        }
        Ok(())
    }

    /// The file and its footer.
    pub(crate) fn load(self, spill: &Spill) -> Result<(Bytes, ParquetMetaData)> {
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
    /// The memory that it takes.
    pub(crate) fn held(&self) -> usize {
        match &self.content {
            Content::Memory(file, footer) => {
                file.len() + footer.file_metadata().schema_descr().num_columns() * BYTES_PER_CHUNK
            }
            Content::Spilled(_) => 0,
        }
    }
}
