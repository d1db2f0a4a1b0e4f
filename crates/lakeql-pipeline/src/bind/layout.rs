//! Turns the partitioning that a load asks for into a layout over the table's own column names.

use arrow_array::{Array, ArrayRef};
use lakeql_partition::{
    Layout, Partitioning, PartitioningConfig, PartitioningFormat, SchemeConfig, Segment, Source,
    Transform, directory_key, geometries_to_wkb,
};
use lakeql_table::{Column, ColumnNames, Role, key_column};

use super::recipe::is_audit_column;
use crate::config::PartitionBy;
use crate::error::{InvalidSetting, PipelineError};
use crate::remedy::Setting;

/// The layout in the user's own words. A scheme reads `dtg` and `geom` unless it names others.
pub(crate) fn requested(
    partition_by: Option<&PartitionBy>,
    role: &Role,
) -> Result<Layout, PipelineError> {
    let by_load_time = PartitionBy::Mode(PartitioningConfig::default());
    Ok(match (role, partition_by.unwrap_or(&by_load_time)) {
        (Role::Snapshot, _) => Layout::flat(),
        (Role::Whole, _) if partition_by.is_none() => Layout::flat(),
        (Role::FeedVersion { .. }, partition_by) => by_day(partition_by)?,
        (_, PartitionBy::Mode(config)) => config.resolve()?.layout()?,
        (_, PartitionBy::Scheme(scheme)) => scheme.layout()?,
        (_, PartitionBy::Columns(columns)) => {
            Layout::by_columns(&Vec::from_iter(columns.iter().map(|column| column.name.as_str())))?
        }
    })
}

fn by_day(partition_by: &PartitionBy) -> Result<Layout, InvalidSetting> {
    match partition_by {
        PartitionBy::Mode(config)
            if config.partitioning_format == PartitioningFormat::default() =>
        {
            match &config.partitioning {
                Partitioning::Timestamp => return Ok(Layout::feed(None)),
                Partitioning::Field(name) => return Ok(Layout::feed(Some(name))),
                _ => {}
            }
        }
        _ => {}
    }
    Err(InvalidSetting::NotForFeeds(Setting::PartitionBy))
}

/// The names that a layout reads, each once.
pub(super) fn fields(layout: &Layout) -> Vec<String> {
    let mut fields = Vec::new();
    for field in layout.segments().iter().flat_map(|segment| segment.source.fields()) {
        if !fields.iter().any(|own| own == field) {
            fields.push(field.to_owned());
        }
    }
    fields
}

fn is_spatial(segment: &Segment) -> bool {
    segment.transform.is_spatial()
}

/// The column that holds the geometries, unless they are two numbers.
pub(crate) fn geometry_field(layout: &Layout) -> Option<&str> {
    layout.segments().iter().find_map(|segment| match &segment.source {
        Source::Field(name) if is_spatial(segment) => Some(name.as_str()),
        _ => None,
    })
}

/// The keys whose values are no column's own, as in `year=2025` from a date.
pub(crate) fn computed_keys(layout: &Layout) -> impl Iterator<Item = &str> {
    let computed = layout.segments().iter().filter(|segment| key_column(segment).is_none());
    computed.filter_map(|segment| segment.key.as_deref())
}

/// The same layout over other names. A key that was named after its column still is.
pub(super) fn renamed(
    layout: &Layout,
    table_name: impl FnMut(&str) -> String,
) -> Result<Layout, PipelineError> {
    let renamed = layout.map_fields(table_name);
    let rekey = |(before, after): (&Segment, &Segment)| match key_column(before)
        .zip(key_column(after))
    {
        Some((given, name)) if before.key == Some(directory_key(given)) => Segment::column(name),
        _ => after.clone(),
    };
    let segments = layout.segments().iter().zip(renamed.segments()).map(rekey);
    Ok(Layout::new(segments.collect(), layout.naming())?)
}

/// `wanted`, printed as the table's directories are. An adopted table may have `month=3`.
pub(super) fn spelled_as(wanted: &Layout, table: &Layout) -> Layout {
    let is_unpadded =
        |segment: &Segment| matches!(segment.transform, Transform::Component { padded: false, .. });
    let spelled = wanted.with_spelling(table.spelling().clone());
    if table.segments().iter().any(is_unpadded) { spelled.without_padding() } else { spelled }
}

/// Whether a scheme leaves it to the first records to show which columns it reads.
pub(super) fn needs_sample(partition_by: Option<&PartitionBy>) -> bool {
    matches!(partition_by, Some(PartitionBy::Scheme(scheme))
        if scheme.needs_geometry() && scheme.options.geom_attribute.is_none()
            || scheme.needs_time() && scheme.options.dtg_attribute.is_none())
}

/// A scheme's layout, over the date and the geometry that the table has or the input offers.
pub(super) fn of_scheme(
    scheme: &SchemeConfig,
    saved: Option<&Layout>,
    candidates: impl Fn() -> Result<Candidates, PipelineError>,
) -> Result<Layout, PipelineError> {
    let saved = |spatial: bool| {
        let segment = saved?.segments().iter().find(|segment| is_spatial(segment) == spatial)?;
        Some(Vec::from_iter(segment.source.fields()).join(",")).filter(|fields| !fields.is_empty())
    };
    let mut scheme = scheme.clone();
    if scheme.needs_time() && scheme.options.dtg_attribute.is_none() {
        scheme.options.dtg_attribute = Some(saved(false).map_or_else(|| candidates()?.date(), Ok)?);
    }
    if scheme.needs_geometry() && scheme.options.geom_attribute.is_none() {
        scheme.options.geom_attribute =
            Some(saved(true).map_or_else(|| candidates()?.geometry(), Ok)?);
    }
    Ok(scheme.layout()?)
}

/// The columns from which a scheme takes the date and the geometry that it does not name.
pub(super) struct Candidates {
    pub(super) columns: Vec<Column>,
    pub(super) mode: ColumnNames,
    /// The first values of each, if they were read.
    pub(super) sample: Vec<ArrayRef>,
    pub(super) has_no_records: bool,
}

impl Candidates {
    fn date(&self) -> Result<String, PipelineError> {
        let dates = self.columns.iter().filter(|column| column.kind.data_type().is_temporal());
        let dates = dates.map(|column| column.source.clone()).filter(|name| !is_audit_column(name));
        self.choose(&["dtg"], dates.collect(), "date", Setting::DtgAttribute)
    }

    fn geometry(&self) -> Result<String, PipelineError> {
        let mut found: Vec<String> = (self.columns.iter().zip(&self.sample))
            .filter(|(_, array)| geometries_to_wkb(array).null_count() < array.len())
            .map(|(column, _)| column.source.clone())
            .collect();
        let pair = self
            .called(&["lon", "lng", "long", "longitude"])
            .zip(self.called(&["lat", "latitude"]));
        found.extend(pair.map(|(longitude, latitude)| format!("{longitude},{latitude}")));
        self.choose(&["geom", "geometry"], found, "geometry", Setting::GeomAttribute)
    }

    fn called(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| {
            Some(self.columns[self.mode.find(&self.columns, name)?].source.clone())
        })
    }

    fn choose(
        &self,
        usual_names: &[&str],
        mut candidates: Vec<String>,
        what: &'static str,
        setting: Setting,
    ) -> Result<String, PipelineError> {
        match (self.called(usual_names), candidates.len()) {
            (Some(name), _) => Ok(name),
            (None, 1) => Ok(candidates.remove(0)),
            (None, 0) if self.has_no_records => Ok(usual_names[0].to_owned()),
            _ => Err(InvalidSetting::SchemeColumn { setting, what, candidates }.into()),
        }
    }
}
