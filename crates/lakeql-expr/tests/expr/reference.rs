use std::{env, fs};

#[test]
fn the_reference_matches_the_function_tables() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/functions.md");
    let reference = lakeql_expr::function_reference();
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, &reference).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap().lines().eq(reference.lines());
    assert!(is_current, "docs/functions.md is stale; run UPDATE_DOCS=1 cargo test -p lakeql-expr");
}
