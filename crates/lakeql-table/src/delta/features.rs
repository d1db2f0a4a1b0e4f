//! Which of Delta's features a table asks for, and which of them lakeql has.

use super::actions::{Metadata, Protocol};
use crate::error::TableError;

const TIMESTAMP_NTZ: &str = "timestampNtz";
const COLUMN_MAPPING: &str = "columnMapping";

/// The versions from which a protocol lists its features by name.
const NAMED_READER: u32 = 3;
const NAMED_WRITER: u32 = 7;

/// The features that an older writer version stands for, each with the version that began it.
const IMPLIED: [(u32, &str); 7] = [
    (2, "appendOnly"),
    (2, "invariants"),
    (3, "checkConstraints"),
    (4, "changeDataFeed"),
    (4, "generatedColumns"),
    (5, COLUMN_MAPPING),
    (6, "identityColumns"),
];

/// A table may have `variantType` and no such column. One that it has is refused by its type.
const READ: [&str; 9] = [
    COLUMN_MAPPING,
    "deletionVectors",
    TIMESTAMP_NTZ,
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
    "variantType-preview",
];

/// Besides those that are read or implied. Where one is in use, the `rules` module has its say.
const WRITTEN: [&str; 3] = ["allowColumnDefaults", "domainMetadata", "inCommitTimestamp"];

/// How a table's files name its columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ColumnMapping {
    None,
    Name,
    Id,
}

impl Protocol {
    /// The lowest protocol for a new table. Engines do not write to one below version 2.
    pub(super) fn lowest(has_local_timestamps: bool) -> Self {
        let plain = Self { min_reader_version: 1, min_writer_version: 2, ..Self::default() };
        match has_local_timestamps {
            true => Self::default().with_local_timestamps(),
            false => plain,
        }
    }

    /// The same features, and timestamps without a zone.
    pub(super) fn with_local_timestamps(&self) -> Self {
        let mut readers = self.reader_features.clone().unwrap_or_default();
        let mut writers = self.writer_features.clone().unwrap_or_default();
        if self.min_writer_version < NAMED_WRITER {
            let implied = IMPLIED.iter().filter(|(since, _)| *since <= self.min_writer_version);
            writers = implied.map(|(_, name)| name.to_string()).collect();
        }
        if self.min_reader_version < NAMED_READER {
            readers = Vec::from_iter(writers.iter().filter(|own| *own == COLUMN_MAPPING).cloned());
        }
        for features in [&mut readers, &mut writers] {
            if !features.iter().any(|own| own == TIMESTAMP_NTZ) {
                features.push(TIMESTAMP_NTZ.into());
            }
        }
        Self {
            min_reader_version: NAMED_READER,
            min_writer_version: NAMED_WRITER,
            reader_features: Some(readers),
            writer_features: Some(writers),
        }
    }

    pub(super) fn check_readable(&self) -> Result<(), TableError> {
        check_version("reader", self.min_reader_version, NAMED_READER)?;
        check_features("reader", &self.reader_features, |name| READ.contains(&name))
    }

    pub(super) fn check_writable(&self) -> Result<(), TableError> {
        check_version("writer", self.min_writer_version, NAMED_WRITER)?;
        check_features("writer", &self.writer_features, |name| {
            READ.contains(&name)
                || WRITTEN.contains(&name)
                || IMPLIED.iter().any(|(_, own)| *own == name)
        })
    }

    pub(super) fn column_mapping(&self, metadata: &Metadata) -> Result<ColumnMapping, TableError> {
        const MODE: &str = "delta.columnMapping.mode";
        let is_supported = self.min_reader_version == 2
            || self.reader_features.iter().flatten().any(|own| own == COLUMN_MAPPING);
        let mode = metadata.property(MODE).filter(|_| is_supported).map(str::to_ascii_lowercase);
        match mode.as_deref() {
            None | Some("none") => Ok(ColumnMapping::None),
            Some("name") => Ok(ColumnMapping::Name),
            Some("id") => Ok(ColumnMapping::Id),
            Some(other) => Err(TableError::delta_feature(format!("{MODE} = {other:?}"))),
        }
    }
}

fn check_version(side: &str, version: u32, known: u32) -> Result<(), TableError> {
    match version <= known {
        true => Ok(()),
        false => Err(TableError::delta_feature(format!("{side} version {version}"))),
    }
}

fn check_features(
    side: &str,
    features: &Option<Vec<String>>,
    is_known: impl Fn(&str) -> bool,
) -> Result<(), TableError> {
    let names = features.iter().flatten().map(String::as_str);
    match Vec::from_iter(names.filter(|name| !is_known(name))).join(", ") {
        unknown if unknown.is_empty() => Ok(()),
        unknown => Err(TableError::delta_feature(format!("the {side} feature {unknown}"))),
    }
}
