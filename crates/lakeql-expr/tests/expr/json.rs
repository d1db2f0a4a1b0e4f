use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};

use crate::{compile, texts};

fn get_json_object(json: &str, path: &str) -> Option<String> {
    let column = |text| Arc::new(StringArray::from(vec![text])) as ArrayRef;
    let batch = RecordBatch::try_from_iter([("j", column(json)), ("p", column(path))]).unwrap();
    texts(&compile("get_json_object(j, p)", &batch).unwrap().evaluate(&batch).unwrap()).remove(0)
}

#[test]
fn paths_select_what_spark_selects() {
    for line in include_str!("../data/json_paths.jsonl").lines() {
        let (json, path, answer): (String, String, _) = serde_json::from_str(line).unwrap();
        assert_eq!(get_json_object(&json, &path), answer, "{path} of {json}");
    }
}

#[test]
fn endless_nesting_is_null() {
    assert_eq!(get_json_object(&"[".repeat(100_000), "$"), None);
}
