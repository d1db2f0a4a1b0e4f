//! The plan of a load.

mod binder;
mod dataset;
mod target;

use lakeql_table::SchemaChange;

use self::binder::Binder;
use super::destination::Destination;
use super::input::InputColumns;
use super::keying::Keying;
use super::plan::{Draft, Plan, Planner};
use super::request::{LoadRequest, Resolved};
use super::secrets::Secrets;
use super::target::Target;
use super::{guards, layout, notes};
use crate::error::PipelineError;
use crate::remedy::{Note, Setting};

impl Planner for LoadRequest {
    fn needs_sample(&self) -> bool {
        layout::needs_sample(self.config.partition_by.as_ref())
    }

    fn draft<'a>(&'a self, input: &'a InputColumns) -> Result<Draft<'a>, PipelineError> {
        let resolved = Resolved::new(self, input)?;
        let read_as = resolved.read_as()?;
        Ok(Draft { read_as, finish: Box::new(move || Binder::new(&resolved)?.plan()) })
    }
}

impl Binder<'_> {
    fn plan(mut self) -> Result<Plan, PipelineError> {
        let (resolved, config) = (self.resolved, &self.resolved.request.config);
        guards::check_overwrite(resolved, &self.derived, &self.key_ids())?;
        if !resolved.input.is_blank() {
            guards::check_stated_names(resolved, &self.derived)?;
            guards::check_related(resolved, &self.derived, &self.key_ids())?;
            guards::check_null_partitions(resolved, &self.derived)?;
            guards::check_namesakes(resolved)?;
            Secrets { resolved, derived: &self.derived, shape: &self.shape }.check()?;
            self.shape.check_renames(&self.derived.scope)?;
        }

        let (mut targets, mut paths, mut keying) = (Vec::new(), Vec::new(), None);
        for destination in &resolved.request.destinations {
            if !self.is_backfill(destination) {
                let (target, mut stored) = self.target(destination)?;
                if targets.is_empty() {
                    let scope = &self.derived.scope;
                    keying = Keying::bind(resolved, scope, &stored, &target.change.dataset)?;
                    paths = stored.paths(scope);
                }
                targets.push(target);
            }
        }
        self.add_notes(&targets[0]);

        let mut rules = resolved.remembered.clone();
        for mask in &self.derived.masks {
            rules.masks.insert(mask.name.clone(), mask.expression.to_string());
        }
        Ok(Plan {
            input: resolved.input.fields.clone(),
            steps: self.derived.steps,
            follows_drift: config.widen || targets[0].change.schema_change == SchemaChange::Follow,
            targets,
            keying,
            sieve: None,
            rules,
            paths,
            notes: self.notes,
        })
    }

    fn is_backfill(&mut self, destination: &Destination) -> bool {
        let as_of = self.resolved.request.table.latest(&destination.role).and_then(|own| own.as_of);
        let Some((time, as_of)) =
            self.stated_time(destination).zip(as_of).filter(|(time, as_of)| time < as_of)
        else {
            return false;
        };
        let text = format!(
            "this is a backfill: its time {time} is before the snapshot's {as_of}, so it adds to the history, and neither replaces the snapshot nor is compared with it"
        );
        self.notes.push(text.into());
        true
    }

    fn add_notes(&mut self, first: &Target) {
        let (resolved, config, scope) =
            (self.resolved, &self.resolved.request.config, &self.derived.scope);
        let recomputed = resolved.recomputed_keys();
        if !recomputed.is_empty() {
            self.notes.push(
                format!("the input's directory keys {recomputed:?} are computed anew").into(),
            );
        }
        if config.partition_by.is_some() && resolved.partition_by.is_none() {
            self.notes.push(
                String::from(
                    "full_load ignores the partitioning: latest.parquet is never partitioned",
                )
                .into(),
            );
        }
        // A selection that this load states may well leave out a column that only served a step.
        let added = config
            .added_columns
            .iter()
            .filter(|_| config.select.is_empty() && config.drop.is_empty());
        for column in
            added.filter(|own| scope.find(&own.name).is_some_and(|id| !self.shape.keeps(&id)))
        {
            let text = format!(
                "the added column {:?} is not stored, by a rule that the table remembers",
                column.name
            );
            self.notes.push(Note::with(text, Setting::Forget.with(&column.name, "store it")));
        }
        self.notes.extend(notes::on_nanoseconds(&first.change.dataset.columns));
    }
}
