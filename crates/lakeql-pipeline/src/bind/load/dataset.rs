//! The dataset as a load leaves it: its partitioning, its columns and its version.

use foldhash::HashSet;
use lakeql_partition::Layout;
use lakeql_table::schema::{differences, type_changes};
use lakeql_table::{
    Column, Dataset, MOVED_ASIDE, Partitioning, Replaces, TableFormat, key_column, unique_name,
};

use super::binder::Binder;
use crate::bind::destination::Destination;
use crate::bind::layout;
use crate::bind::shape::Stored;
use crate::bind::types::check_directories_stay;
use crate::error::{PipelineError, Refusal};
use crate::remedy::{Note, Upkeep};

impl Binder<'_> {
    /// The load's partitioning, which must be the table's once that is settled.
    pub(super) fn partitioning(
        &mut self,
        stored: &mut Stored,
        known: &[Column],
    ) -> Result<Partitioning, PipelineError> {
        let resolved = self.resolved;
        let saved = resolved.base.map(|base| &base.partitioning);
        let in_table_names = |binder: &Self, stored: &Stored| match (resolved.partition_by, saved) {
            (None, Some(saved)) => Ok(saved.layout.clone()),
            _ => layout::renamed(&resolved.layout, |field| binder.table_name(field, stored)),
        };
        self.move_aside_for_keys(stored, known, &in_table_names(self, stored)?);
        let mut wanted =
            Partitioning::new(in_table_names(self, stored)?, resolved.context.time_zone);
        wanted.derived = self.derived.to_remember(&self.key_ids());
        let Some(saved) = saved else {
            return Ok(Partitioning {
                layout: resolved.request.format.spelled(&wanted.layout),
                ..wanted
            });
        };

        wanted.layout = layout::spelled_as(&wanted.layout, &saved.layout);
        let is_same = wanted.layout == saved.layout
            && wanted.time_zone == saved.time_zone
            && resolved.names.derive_alike(&saved.derived, &wanted.derived);
        if saved.is_provisional && wanted.layout.level_keys() == saved.layout.level_keys() {
            Ok(wanted)
        } else if is_same || resolved.input.is_blank() {
            Ok(saved.clone())
        } else {
            Err(Refusal::OtherPartitioning { table: saved.to_string(), load: wanted.to_string() }
                .into())
        }
    }

    /// Readers let a directory key hide a column of its name, so such a column gets another.
    fn move_aside_for_keys(&mut self, stored: &mut Stored, known: &[Column], layout: &Layout) {
        let keys = Vec::from_iter(layout.keys().iter().map(|key| key.to_lowercase()));
        let names = known.iter().chain(&stored.columns).map(|column| column.name.clone());
        let mut taken: HashSet<String> = names.chain(keys.iter().cloned()).collect();
        for Column { name, source, .. } in &mut stored.columns {
            let is_own_key =
                layout.segments().iter().any(|segment| key_column(segment) == Some(name));
            if !is_own_key && keys.contains(&name.to_lowercase()) {
                *name = unique_name(&format!("{name}{MOVED_ASIDE}"), &mut taken);
                self.notes.push(format!("column {source:?} is stored as {name:?}, since a directory key has its name").into());
            }
        }
    }

    pub(super) fn dataset(
        &mut self,
        destination: &Destination,
        base: Option<&Dataset>,
        partitioning: Partitioning,
        columns: Vec<Column>,
    ) -> Result<Dataset, PipelineError> {
        let is_replaced = destination.replaces == Replaces::Everything;
        let mut dataset = Dataset {
            column_names: self.resolved.names.mode,
            as_of: is_replaced.then_some(self.resolved.request.load_time),
            ..Dataset::new(destination.role.clone(), partitioning, columns)
        };
        let Some(base) = base else { return Ok(dataset) };
        (dataset.role, dataset.reason) = (base.role.clone(), base.reason.clone());
        (dataset.is_adopted, dataset.as_of) = (base.is_adopted, dataset.as_of.or(base.as_of));

        let changes = differences(&base.columns, &dataset.columns).join("; ");
        match base.role.successor() {
            _ if changes.is_empty() || is_replaced => {}
            Some(next) => {
                self.notes.push(
                    format!("the feed's next version starts in {}: {changes}", next.directory())
                        .into(),
                );
                (dataset.role, dataset.reason, dataset.is_adopted) = (next, Some(changes), false);
            }
            None => {
                let retyped = type_changes(&base.columns, &dataset.columns);
                retyped.iter().try_for_each(|change| check_directories_stay(base, change))?;
                // Readers of a Delta table take its columns from the log.
                let may_be_missed =
                    retyped.is_empty() && self.resolved.request.format != TableFormat::Delta;
                self.notes.push(match may_be_missed {
                    true => Note::with(
                        format!(
                            "{changes}, which DuckDB and Spark may miss while older files lack it"
                        ),
                        Upkeep::Compact.to("rewrite those"),
                    ),
                    false => changes.into(),
                });
            }
        }
        Ok(dataset)
    }
}
