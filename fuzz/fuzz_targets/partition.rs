//! The first line is a partitioning string, a scheme or a scheme config. The second is a value,
//! a path or a record.
#![no_main]

use lakeql_partition::chrono::DateTime;
use lakeql_partition::serde_json::{self, Value, json};
use lakeql_partition::{
    BoundingBox, Filter, Geometry, Layout, Partitioner, PartitioningConfig, SchemeConfig, Tz,
    parse_hive_segment,
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    check_geometry(Geometry::from_wkb(data));
    let text = String::from_utf8_lossy(data);
    let (config, value) = text.split_once('\n').unwrap_or((&text, &text));
    check_geometry(Geometry::from_text(value));
    parse_hive_segment(value);
    for layout in layouts(config).into_iter().flatten() {
        assert_eq!(layout.to_string().parse().as_ref(), Ok(&layout));
        check_foreign_path(&layout, value);
        check_own_path(layout, value);
    }
});

fn layouts(config: &str) -> [Option<Layout>; 5] {
    let by_mode = || {
        let partitioning = config.parse().ok()?;
        PartitioningConfig { partitioning, ..Default::default() }.resolve().ok()?.layout().ok()
    };
    let by_config = || serde_json::from_str::<SchemeConfig>(config).ok()?.layout().ok();
    [
        by_mode(),
        SchemeConfig::new(config).layout().ok(),
        by_config(),
        config.parse().ok(),
        Layout::of_files(&[config]).ok(),
    ]
}

fn check_geometry(geometry: Option<Geometry>) {
    let Some(geometry) = geometry else { return };
    let mut wkb = Vec::new();
    geometry.write_wkb(&mut wkb);
    assert_eq!(Geometry::from_wkb(&wkb), Some(geometry));
}

fn check_foreign_path(layout: &Layout, text: &str) {
    layout.locate(text);
    layout.parse_path(text).and_then(|path| layout.respell(&path));
    let by_time = Filter { from: Some(DateTime::UNIX_EPOCH), ..Filter::default() };
    let by_area = Filter { bbox: text.parse::<BoundingBox>().ok(), ..Filter::default() };
    for filter in [by_time, by_area] {
        _ = layout.pruner(&filter, Tz::Europe__Berlin).map(|pruner| pruner.may_match(text));
    }
}

/// Whatever the value, its path stays inside the table and can be read back.
fn check_own_path(layout: Layout, text: &str) {
    let value = serde_json::from_str(text).unwrap_or_else(|_| json!(text));
    let fields = layout.segments().iter().flat_map(|segment| segment.source.fields());
    let record: Value = fields.map(|field| (field, value.clone())).collect();
    let partitioner = Partitioner::new(layout, DateTime::UNIX_EPOCH);
    let Ok(path) = partitioner.path(&record, 0) else { return };
    assert!(!path.as_str().split('/').any(|name| name == ".."), "{path}");
    assert!(partitioner.layout().values(&path).is_some(), "{path}");
}
