use chrono::DateTime;
use lakeql_partition::time::Moment;
use lakeql_partition::{BoundingBox, Filter, Layout, Tz};
use proptest::prelude::*;
use serde_json::json;

use crate::{generate, mode, scheme, utc};

fn between(from: &str, until: &str) -> Filter {
    let time = |text: &str| (!text.is_empty()).then(|| utc(&format!("{text}:00Z")));
    Filter { from: time(from), until: time(until), ..Filter::default() }
}

fn within(bounds: &str) -> Filter {
    Filter { bbox: Some(bounds.parse().unwrap()), ..Filter::default() }
}

fn having(values: &[(&str, &str)]) -> Filter {
    Filter {
        values: values.iter().map(|&(key, value)| (key.into(), value.into())).collect(),
        ..Filter::default()
    }
}

/// `kept` and `pruned` are prefixes separated by `|`.
#[track_caller]
fn check(layout: &Layout, filter: &Filter, zone: Tz, kept: &str, pruned: &str) {
    let pruner = layout.pruner(filter, zone).unwrap();
    for (prefixes, expected) in [(kept, true), (pruned, false)] {
        for prefix in prefixes.split('|') {
            assert_eq!(pruner.may_match(prefix), expected, "{prefix} of {layout}");
        }
    }
}

#[test]
fn time_ranges_are_tight() {
    let filter = between("2024-12-30T10:17", "2025-01-01T00:00");
    for (layout, kept, pruned) in [
        (
            scheme("minute"),
            "|2024/|2024/12/30/10/17|2024/12/31/23/59",
            "2025|2024/11|2024/12/30/09|2024/12/30/10/16",
        ),
        (scheme("weekly"), "2025|2025/01", "2024|2025/02"),
        (scheme("julian-daily"), "2024/365|2024/366", "2024/364|2025/001"),
        (scheme("z2-2bit,monthly"), "3|3/2024/12", "3/2025|3/%5F_HIVE_DEFAULT_PARTITION__"),
        (
            mode("true"),
            "year=2024/month=12/day=30",
            "year=2024/month=1|year=2024/month=12/day=29|_staging",
        ),
        (
            mode("d:month/k/d:year"),
            "month=12/k=2000-01-01/year=2024",
            "month=01|month=12/k=a/year=2025",
        ),
        (
            mode("k/d"),
            "k=a|k=a/d=2024-12-30|k=a/d=2024-12-31 23%3A59%3A59",
            "k=a/d=2024-12-29|k=a/d=2025-01-01",
        ),
        (Layout::feed(None), "dt=20241230|dt=20241231", "dt=20241229|dt=20250101"),
    ] {
        check(&layout, &filter, Tz::UTC, kept, pruned);
    }
    check(&scheme("daily"), &filter, Tz::Asia__Tokyo, "2025/01/01", "2025/01/02");
    check(&scheme("daily"), &between("2025-01-01T00:00", ""), Tz::UTC, "9999/12/31", "2024");
    check(&scheme("daily"), &between("", "2025-01-01T00:00"), Tz::UTC, "0001/01/01", "2025");
}

#[test]
fn boxes_are_tight_and_may_cross_the_antimeridian() {
    check(&scheme("z2-2bit"), &within("1,1,20,20"), Tz::UTC, "3", "0|1|2");
    check(&scheme("z2-4bit"), &within("170,1,-170,20"), Tz::UTC, "08|13", "09|12|10|00");
    for bounds in ["1,2,3", "0,5,1,4", "0,0,181,1", "NaN,0,1,1"] {
        assert!(bounds.parse::<BoundingBox>().is_err(), "{bounds}");
    }
}

#[test]
fn values_match_unescaped_and_unpadded() {
    let filter = having(&[("K", "a/b"), ("k", ""), ("month", "3")]);
    let kept = "k=a%2Fb|k=a%2Fb/month=03|k=__HIVE_DEFAULT_PARTITION__";
    check(&mode("k/d:month"), &filter, Tz::UTC, kept, "k=a|k=a%2Fb/month=04");
}

#[test]
fn a_filter_that_cannot_apply_is_refused() {
    for (layout, filter, says) in [
        (mode("d"), having(&[("yaer", "1")]), "year, month, day"),
        (scheme("daily"), having(&[("year", "1")]), "the key \"year\""),
        (scheme("z2"), between("2025-01-01T00:00", ""), "by time"),
        (scheme("daily"), within("0,0,1,1"), "by place"),
    ] {
        let message = layout.pruner(&filter, Tz::UTC).unwrap_err().to_string();
        assert!(message.contains(says), "{message}");
    }
}

fn margins() -> impl Strategy<Value = Option<i64>> {
    proptest::option::weighted(0.9, prop_oneof![Just(0), 0..5_000_i64, 0..50_000_000_i64])
}

proptest! {
    #[test]
    fn a_matching_record_is_never_pruned(
        layout in prop_oneof![9 => generate::layouts(), 1 => Just(mode("n/dtg"))],
        zone in generate::zones(),
        (seconds, suffix) in (generate::seconds(), "Z?"),
        (before, after) in (margins(), margins()),
        (x, y) in (generate::degrees(180.0), generate::degrees(90.0)),
        (west, east, south, north) in (generate::degrees(180.0), generate::degrees(180.0), -90.0..=90.0, -90.0..=90.0),
        text in generate::text(),
    ) {
        let dtg = format!("{}{suffix}", DateTime::from_timestamp(seconds, 0).unwrap().naive_utc());
        let (instant, _) = Moment::parse(dtg.as_bytes()).unwrap().instant(zone).unwrap();
        let at = |seconds| DateTime::from_timestamp(seconds, 0).unwrap();
        let record = json!({ "dtg": dtg, "geom": format!("POINT ({x} {y})"), "x": x, "y": y, "k": format!("_{text}"), "n": 1 });
        let path = lakeql_partition::Partitioner::new(layout.clone(), at(instant)).with_time_zone(zone).path(&record, 0)?;

        let holds_x = if west <= east { (west..=east).contains(&x) } else { x >= west || x <= east };
        let (west, east) = if holds_x { (west, east) } else { (x, east) };
        let filters = [
            Filter { from: before.map(|margin| at(instant - margin)), until: after.map(|margin| at(instant + 1 + margin)), ..Filter::default() },
            Filter { bbox: Some(BoundingBox { west, east, south: y.min(south), north: y.max(north) }), ..Filter::default() },
            having(&[("k", &format!("_{text}"))]),
        ];
        for pruner in filters.iter().filter_map(|filter| layout.pruner(filter, zone).ok()) {
            let path = path.as_str();
            for end in path.match_indices('/').map(|(slash, _)| slash).chain([path.len()]) {
                prop_assert!(pruner.may_match(&path[..end]), "{} was pruned by {pruner:?}", &path[..end]);
            }
        }
    }

    #[test]
    fn a_pruned_prefix_has_no_kept_path(layout in generate::layouts(), prefix in "(year=|dt=|[0-9]{1,10}|[/%é=-]){0,6}", name in "[0-9]{1,4}") {
        if let Ok(pruner) = layout.pruner(&between("2024-12-30T10:17", "2025-01-01T00:00"), Tz::UTC) {
            let path = format!("{prefix}/{name}");
            let is_file = path.split_terminator('/').count() > layout.levels();
        prop_assert!(is_file || pruner.may_match(&prefix) || !pruner.may_match(&path));
        }
    }
}

#[test]
fn files_are_pruned_wherever_their_partitions_start() {
    check(
        &mode("k=k"),
        &having(&[("k", "a")]),
        Tz::UTC,
        "all.parquet/k=a/x.parquet|k=a/000000_0|K=a/x.parquet|latest.parquet/x.parquet",
        "all.parquet/k=b/x.parquet|k=b/000000_0|k=a.parquet",
    );
    let filter = between("2025-03-01T00:00", "2025-03-02T00:00");
    let [kept, pruned] = [1, 2].map(|day| format!("parquet/f_v1/dt=2025030{day}/x.parquet"));
    check(&Layout::feed(None), &filter, Tz::UTC, &kept, &pruned);
    let [kept, pruned] = [1, 2]
        .map(|day| format!("all.parquet/2025/03/0{day}_0000.parquet|2025/03/0{day}_0001.parquet"));
    check(&scheme("daily"), &filter, Tz::UTC, &kept, &pruned);
}
