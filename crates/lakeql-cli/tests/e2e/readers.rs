//! Other programs read lakeql's files, and get its values. `readers.py` has the table.

use std::process::Command;

use tempfile::TempDir;

use crate::lake::setting;

const DEPLOYED: &str = "LAKEQL_E2E_DEPLOYED_READERS";
pub(crate) const CURRENT: &str = "LAKEQL_E2E_CURRENT_READERS";

fn check(environment: &str, readers: &[&str]) {
    let scratch = TempDir::new().unwrap();
    let done = Command::new(setting(environment))
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/readers.py"))
        .arg(env!("CARGO_BIN_EXE_lakeql"))
        .args(readers)
        .current_dir(&scratch)
        .output()
        .unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
}

#[test]
#[ignore = "needs readers"]
fn deployed_readers_get_every_type() {
    check(DEPLOYED, &["spark", "polars", "datafusion"]);
}

#[test]
#[ignore = "needs readers"]
fn current_readers_get_every_type() {
    check(CURRENT, &["spark", "polars", "datafusion", "duckdb", "pyarrow", "fastparquet"]);
}
