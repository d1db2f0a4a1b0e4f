use lakeql_partition::{Layout, PartitionMode, PartitioningConfig, SchemeConfig, directory_key};
use proptest::prelude::*;
use serde_json::json;

use crate::{datetime, generate, mode, path, scheme, try_layout};

#[test]
fn each_mode_prints_its_directories() {
    let event = json!({ "region": "eu-west-1", "event_date": "2025-03-20T14:30:45Z", "device": { "OS": "iOS" } });
    for (config, expected) in [
        (json!({}), "year=2025/month=01/day=15"),
        (json!({ "partitioning": true, "partitioningFormat": "year" }), "year=2025"),
        (json!({ "partitioning": false }), ""),
        (
            json!({ "partitioning": "event_date", "partitioningFormat": "year/month" }),
            "year=2025/month=03",
        ),
        (
            json!({ "partitioning": "region/event_date:year/event_date:month" }),
            "region=eu-west-1/year=2025/month=03",
        ),
        (
            json!({ "partitioning": "event_date:hour/event_date:minute/event_date:second" }),
            "hour=14/minute=30/second=45",
        ),
        (
            json!({ "partitioning": "Event Year=event_date:year/device.OS" }),
            "event_year=2025/device_os=iOS",
        ),
    ] {
        assert_eq!(path(&try_layout(config).unwrap(), event.clone()), expected);
    }
}

#[test]
fn the_setting_decides_the_mode() {
    use PartitionMode::{Custom, Disabled, Field, Timestamp};
    for (text, mode) in [
        ("true", Timestamp),
        ("false", Disabled),
        ("a.b", Field),
        ("a=b", Custom),
        ("a:day", Custom),
    ] {
        let config =
            PartitioningConfig { partitioning: text.parse().unwrap(), ..Default::default() };
        assert_eq!(config.resolve().unwrap().mode, mode);
    }
}

#[test]
fn each_named_scheme_prints_its_path() {
    for (names, expected) in [
        ("minute", "2017/01/03/10/17"),
        ("daily", "2017/01/03"),
        ("weekly", "2017/01"),
        ("monthly", "2017/01"),
        ("julian-minute", "2017/003/10/17"),
        ("julian-hourly", "2017/003/10"),
        ("z2-4bit", "12"),
        ("hourly, z2", "2017/01/03/10/3"),
        ("julian-daily,z2-10bit", "2017/003/0770"),
        ("z2-20bit", "0789456"),
    ] {
        assert_eq!(
            path(&scheme(names), json!({ "dtg": "2017-01-03T10:17:30Z", "geom": "POINT (10 10)" })),
            expected
        );
    }
}

#[test]
fn options_may_be_text() {
    let options = json!({ "datetime-format": "yyyy/MM/dd/HH", "step-unit": "HOURS", "step": "1", "z2-resolution": "2", "leaf-storage": "true" });
    assert_eq!(
        try_layout(json!({ "scheme": "datetime,z2", "options": options })),
        Ok(scheme("hourly,z2-2bit"))
    );
}

#[test]
fn steps_round_down_and_weeks_keep_their_year() {
    for (format, step, unit, expected) in [
        ("yyyy/DDD/HH:mm", 15, "MINUTES", "2024/365/10%3A15"),
        ("dd/HH", 6, "hours", "30/06"),
        ("yyyy/MM", 3, "MONTHS", "2024/10"),
        ("yyyy", 10, "YEARS", "2020"),
        ("EEE", 2, "WEEKS", "Mon"),
        ("yyyy/ww", 1, "WEEKS", "2025/01"),
        ("'dt='yyyyMMdd", 1, "DAYS", "dt=20241230"),
    ] {
        let layout = try_layout(datetime(format, step, unit)).unwrap();
        assert_eq!(path(&layout, json!({ "dtg": "2024-12-30T10:17:30Z" })), expected);
    }
}

#[test]
fn mistakes_are_named() {
    let pattern = |format| datetime(format, 1, "DAYS");
    for (config, says) in [
        (json!({ "partitioning": "d:yaer" }), "\"yaer\"; expected one of: year"),
        (json!({ "partitioning": "a:year/b:year" }), "the key \"year\""),
        (json!({ "partitioning": "a//b" }), "empty"),
        (json!({ "partitioning": 3 }), "must be true, false"),
        (json!({ "partitoning": false }), "partitoning"),
        (json!({ "scheme": "dayly" }), "daily"),
        (json!({ "scheme": "z2-3bit" }), "even number"),
        (json!({ "scheme": "z2-64bit" }), "2 to 62"),
        (json!({ "scheme": "datetime" }), "datetime-format"),
        (
            json!({ "scheme": "daily", "options": { "datetime-format": "yyyy" } }),
            "only to the scheme",
        ),
        (json!({ "scheme": "daily", "options": { "stpe": 1 } }), "stpe"),
        (datetime("yyyy", 0, "DAYS"), "at least 1"),
        (pattern("yyyy/bb"), "unknown letter `b`"),
        (pattern("../yyyy"), "outside the table"),
        (pattern("yyyy/'.'[.]/MM"), "outside the table"),
        (pattern("/yyyy"), "empty"),
        (pattern("yyyy/_MM"), "hidden"),
        (pattern("yyyy\\MM"), "backslash"),
        (pattern("yyyy/VV"), "zone"),
        (pattern("'DT='yyyy"), "lower-case"),
        (pattern("'a='yyyy/'a='MM"), "the key \"a\""),
    ] {
        let message = try_layout(config).unwrap_err();
        assert!(message.contains(says), "{message}");
    }
}

#[test]
fn keys_are_clean() {
    for (name, key) in [
        ("device.os", "device_os"),
        ("__updated_at", "updated_at"),
        ("Größe (m²) ", "größe_m²"),
        ("क्षेत्र", "क्षेत्र"),
        ("%", "column"),
    ] {
        assert_eq!(directory_key(name), key);
    }
}

#[test]
fn readers_see_the_keys_of_directories_only() {
    let mut config = datetime("'y='yyyy/MM/'d='dd", 1, "DAYS");
    assert_eq!(try_layout(config.clone()).unwrap().keys(), ["y"]);
    config["options"]["leaf-storage"] = false.into();
    assert_eq!(try_layout(config).unwrap().keys(), ["y", "d"]);
}

#[test]
fn renaming_fields_keeps_keys() {
    let renamed = mode("region/d:year").map_fields(str::to_uppercase);
    assert_eq!(path(&renamed, json!({ "REGION": "eu", "D": "2025-03-20" })), "region=eu/year=2025");
}

#[test]
fn the_saved_form_is_stable_and_checked() {
    let mut saved = json!({ "naming": "uuid", "segments": [
        { "key": "k", "source": { "field": "k" }, "transform": "identity" },
        { "key": "month", "source": { "field": "d" }, "transform": { "component": { "unit": "month", "padded": true } } },
    ]});
    assert_eq!(serde_json::to_value(mode("k/d:month")).unwrap(), saved);
    assert_eq!(mode("k/m=d:month").to_string(), "k/m=d:month");
    saved["segments"][1]["key"] = "k".into();
    assert!(serde_json::from_value::<Layout>(saved).is_err());
}

proptest! {
    #[test]
    fn layouts_survive_saving(layout in generate::layouts()) {
        prop_assert_eq!(serde_json::from_str::<Layout>(&serde_json::to_string(&layout)?)?, layout);
    }

    #[test]
    fn cleaning_a_key_twice_changes_nothing(name in "\\PC{0,8}") {
        prop_assert_eq!(directory_key(&directory_key(&name)), directory_key(&name));
    }

    #[test]
    fn no_config_leaves_the_table(text in "(dtg|yyyy|M|:day|z2-|bit|[/:=.,'_\\[\\]2é]){0,6}") {
        let layouts = [
            try_layout(json!({ "partitioning": text })).ok(),
            try_layout(datetime(&text, 1, "DAYS")).ok(),
            SchemeConfig::new(text).layout().ok(),
        ];
        for layout in layouts.iter().flatten() {
            let partitioner = crate::partitioner(layout).with_null_partitions(true);
            let path = partitioner.path(&json!({ "dtg": "2025-03-20" }), 0)?;
            prop_assert!(path.as_str().split('/').all(|name| !name.is_empty() && !name.starts_with(['.', '_'])), "{path}");
        }
    }
}
