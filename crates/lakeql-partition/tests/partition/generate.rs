//! Strategies over records with the fields `k` (text), `n` (integer), `dtg`, `geom`, `x` and `y`.

use lakeql_partition::{Layout, Tz};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::{datetime, mode, scheme, try_layout};

pub(crate) fn layouts() -> impl Strategy<Value = Layout> {
    let modes = [
        "true",
        "false",
        "dtg",
        "k=k",
        "dtg:month/k/dtg:year/n",
        "dtg:hour/dtg:second",
        "k/n/again=k",
    ];
    let schemes = [
        "minute",
        "hourly",
        "daily,z2-4bit",
        "weekly",
        "daily,xz2-6bit",
        "xz2-62bit",
        "z2-62bit,monthly",
        "julian-hourly,z2-10bit",
    ];
    let patterns = [
        ("yyyy/DDD/HH/mm", 15, "MINUTES"),
        ("yyyy/MM/dd/HH", 7, "MINUTES"),
        ("'dt='yyyyMMdd/hh a", 5, "HOURS"),
        ("yyyy/MM/dd", 36, "HOURS"),
        ("yy/MMM/EEE", 3, "MONTHS"),
        ("YYYY-'W'ww/e", 2, "WEEKS"),
        ("yMd/H:m", 1, "DAYS"),
        ("QQQ/W/MMMMM", 1, "DAYS"),
    ];
    let two_columns = json!({ "scheme": "daily,z2-8bit", "options": { "geom-attribute": "x,y", "leaf-storage": false } });
    let mut layouts = vec![
        Layout::feed(Some("dtg")),
        mode("dtg").without_padding(),
        try_layout(two_columns).unwrap(),
    ];
    layouts.extend(modes.map(mode));
    layouts.extend(schemes.map(scheme));
    layouts.extend(
        patterns.map(|(format, step, unit)| try_layout(datetime(format, step, unit)).unwrap()),
    );
    select(layouts)
}

pub(crate) fn zones() -> impl Strategy<Value = Tz> {
    select(vec![
        Tz::UTC,
        Tz::America__New_York,
        Tz::Asia__Kathmandu,
        Tz::Australia__Lord_Howe,
        Tz::Pacific__Apia,
    ])
}

/// Seconds since 1970, often near a clock change in one of the zones, a new year, or the epoch.
pub(crate) fn seconds() -> impl Strategy<Value = i64> {
    let edges =
        select(vec![0, 1_741_503_600, 1_762_063_200, 1_743_865_200, 1_325_239_200, 1_735_689_600]);
    prop_oneof![
        (edges.clone(), -4_000..4_000_i64).prop_map(|(edge, distance)| edge + distance),
        (edges, -300_000..300_000_i64).prop_map(|(edge, distance)| edge + distance),
        -62_000_000_000..253_000_000_000_i64,
    ]
}

pub(crate) fn degrees(max: f64) -> impl Strategy<Value = f64> {
    prop_oneof![-max..=max, (-4..=4).prop_map(move |quarter| f64::from(quarter) * max / 4.0)]
}

pub(crate) fn text() -> impl Strategy<Value = String> {
    prop_oneof!["[ab\0]{1,2}", "[a-c/%=:._ 2Fü\n]{1,20}", "\\PC{1,12}"]
}
