use chrono::DateTime;
use lakeql_partition::{FileName, Layout, SchemeConfig, parse_hive_segment};
use proptest::prelude::*;
use serde_json::json;
use uuid::Uuid;

use crate::{generate, mode, partitioner, scheme, utc};

#[test]
fn each_naming_has_its_file_names() {
    let mut bucket = SchemeConfig::new("daily");
    bucket.options.leaf_storage = Some(false);
    let id = Uuid::nil();
    let part =
        FileName::FeedPart { id, load_time: utc("2022-12-22T09:30:00Z"), part: 0, codec: "snappy" };
    for (layout, name, directory, expected) in [
        (Layout::flat(), FileName::Uuid(id), "", format!("{id}.parquet")),
        (scheme("daily"), FileName::Number(0), "2016/01", "2016/01/02_0000.parquet".into()),
        (scheme("daily"), FileName::Number(10_000), "2016/01", "2016/01/02_10000.parquet".into()),
        (
            bucket.layout().unwrap(),
            FileName::Number(1),
            "2016/01/02",
            "2016/01/02/0001.parquet".into(),
        ),
        (
            Layout::feed(None),
            part,
            "dt=20250115",
            format!("dt=20250115/{id}_20221222093000.00000.SNAPPY.parquet"),
        ),
    ] {
        let path = partitioner(&layout).path(&json!({ "dtg": "2016-01-02" }), 0).unwrap();
        assert_eq!((layout.directory(&path), layout.file_path(&path, name)), (directory, expected));
    }
}

#[test]
fn files_of_other_layouts_are_not_located() {
    for (layout, file) in [
        (Layout::flat(), "k=a/x.parquet"),
        (mode("k=k"), "x.parquet"),
        (mode("k=k"), "kk=a/x.parquet"),
        (mode("k=k"), "k=a/b=c/x.parquet"),
        (scheme("monthly"), "year=2016/01_0000.parquet"),
        (scheme("monthly"), "2016/01/02_0000.parquet"),
        (scheme("monthly"), "2016/01_0000/x.parquet"),
        (scheme("monthly"), "2016/01_old.parquet"),
    ] {
        assert_eq!(layout.locate(file), None, "{file}");
    }
}

#[test]
fn other_spellings_are_respelled() {
    let layout = mode("k/d:month");
    let (foreign, _) = layout.locate("k=K%c3%b6ln%20%2f/month=3/part-0.snappy.parquet").unwrap();
    let ours = layout.respell(&foreign).unwrap();
    assert_eq!(ours.as_str(), "k=Köln %2F/month=03");
    assert_eq!(layout.without_padding().respell(&ours).unwrap().as_str(), "k=Köln %2F/month=3");
    assert_eq!(layout.respell(&layout.parse_path("k=a/month=March").unwrap()), None);
    assert_eq!(parse_hive_segment("a%20b=100%"), Some(("a b".into(), Some("100%".into()))));
}

proptest! {
    #[test]
    fn files_are_located_in_their_partition(
        layout in generate::layouts(), text in generate::text(), seconds in proptest::option::of(generate::seconds()), number: u64,
    ) {
        let dtg = seconds.map(|seconds| DateTime::from_timestamp(seconds, 0));
        let record = json!({ "k": format!("_{text}"), "dtg": dtg, "geom": "POINT (1 2)" });
        let path = partitioner(&layout).with_null_partitions(true).path(&record, 0)?;
        prop_assert_eq!(layout.respell(&path), Some(path.clone()));
        let number = layout.naming().first_number().and(Some(number));
        let file = layout.file_path(&path, number.map_or(FileName::Uuid(Uuid::max()), FileName::Number));
        prop_assert_eq!(layout.locate(&file), Some((path, number)));
    }
}
