//! A layout as text.

use lakeql_partition::time::DatePattern;
use lakeql_partition::{DateComponent, FileNaming, Layout, Segment, Source, Transform};
use proptest::prelude::*;
use proptest::sample::select;

use crate::{generate, mode, scheme};

#[test]
fn text_is_read_as_a_layout() {
    assert_eq!("none".parse(), Ok(Layout::flat()));
    assert_eq!("region/y=at:year".parse(), Ok(mode("region/y=at:year")));
    assert_eq!("dt=<load time>:(yyyyMMdd) as a feed".parse(), Ok(Layout::feed(None)));
    assert_eq!("dtg:(yyyy/MM)/geom:z2-4bit in leaf storage".parse(), Ok(scheme("monthly,z2-4bit")));
    for bad in ["", "a//b", "a:fortnight", "a:(yyyy", "a;b", "a; spelled as perl", "`a`b"] {
        assert!(bad.parse::<Layout>().is_err(), "{bad}");
    }
}

fn odd_segments() -> impl Strategy<Value = Segment> {
    let reserved = select(vec!["none", "<load time>", "a as a feed", "a in leaf storage"]);
    let name = prop_oneof!["[aB `/:=,;()]{1,6}", reserved.prop_map(String::from)];
    let pattern =
        |text| Transform::Pattern { pattern: DatePattern::new(text).unwrap(), step: None };
    let transforms = select(vec![
        Transform::Identity,
        Transform::Component { component: DateComponent::Day, padded: false },
        Transform::Z2 { bits: 4 },
        pattern("yyyy)/`MM"),
        pattern("yyyy' every 2 DAYS'"),
    ]);
    (proptest::option::of("[a-z]{3}"), name, transforms)
        .prop_map(|(key, name, transform)| Segment { key, source: Source::Field(name), transform })
}

fn odd_layouts() -> impl Strategy<Value = Layout> {
    let namings = select(vec![FileNaming::Uuid, FileNaming::Bucket, FileNaming::Feed]);
    (prop::collection::vec(odd_segments(), 0..3), namings)
        .prop_filter_map("not valid", |(segments, naming)| Layout::new(segments, naming).ok())
}

proptest! {
    #[test]
    fn a_layout_is_read_back_from_its_text(
        layout in prop_oneof![generate::layouts(), odd_layouts()],
        spelling in select(vec!["hive", "duckdb", "pyarrow.9/K/n=000"]),
    ) {
        let layout = layout.with_spelling(spelling.parse().unwrap());
        prop_assert_eq!(layout.to_string().parse(), Ok(layout));
    }
}
