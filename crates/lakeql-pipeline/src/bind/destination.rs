//! Which datasets a strategy writes in each kind of table, and what it may do to them.

use lakeql_table::{Replaces, Role, SchemaChange, TableFormat};

use crate::config::{LoadStrategy, PartitionBy, WriteConfig};
use crate::error::InvalidSetting;
use crate::remedy::Setting;

/// A dataset that a load writes.
#[derive(Clone, Debug)]
pub(crate) struct Destination {
    /// For a feed, its first version. The load builds on the last.
    pub(crate) role: Role,
    pub(crate) schema_change: SchemaChange,
    /// Which partitions are replaced is known only after the pass, so their set is empty here.
    pub(crate) replaces: Replaces,
}

/// The first is the one whose names, types and partitioning the load follows.
pub(crate) fn destinations(
    config: &WriteConfig,
    format: TableFormat,
    feed: Option<&str>,
) -> Result<Vec<Destination>, InvalidSetting> {
    use LoadStrategy::{Append, FullLoad, FullLoadAppend, OverwritePartitions};
    use SchemaChange::{Extend, Follow, Replace};

    let partly = |role, schema_change| {
        let replaces = match config.strategy {
            OverwritePartitions => Replaces::Partitions(Default::default()),
            _ => Replaces::Nothing,
        };
        Destination { role, schema_change, replaces }
    };
    let wholly =
        |role, schema_change| Destination { role, schema_change, replaces: Replaces::Everything };
    let refused = |what| Err(InvalidSetting::NotForFormat { format, what });

    Ok(match (format, feed, config.strategy) {
        (TableFormat::Hive, Some(source), Append | OverwritePartitions) => {
            vec![partly(Role::FeedVersion { source: source.into(), number: 1 }, Follow)]
        }
        (TableFormat::Hive, Some(_), _) => {
            return Err(InvalidSetting::NotForFeeds(Setting::Strategy));
        }
        (TableFormat::Hive, None, FullLoad) => vec![wholly(Role::Snapshot, Replace)],
        (TableFormat::Hive, None, FullLoadAppend) => {
            vec![partly(Role::History, Extend), wholly(Role::Snapshot, Replace)]
        }
        (TableFormat::Hive, None, _) => vec![partly(Role::History, Extend)],
        (_, Some(_), _) => return refused("feed"),
        (_, _, FullLoadAppend) => return refused("full_load_append"),
        _ if matches!(config.partition_by, Some(PartitionBy::Scheme(_))) => {
            return refused("scheme");
        }
        (_, _, FullLoad) => {
            vec![wholly(Role::Whole, if config.allow_new_schema { Replace } else { Follow })]
        }
        _ => vec![partly(Role::Whole, Extend)],
    })
}
