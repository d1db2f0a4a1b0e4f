//! The examples in the manual run. Those that need a server are in `tests/e2e/manual.rs`.

use std::fs;

use crate::lake::{Lake, succeed};
use crate::pages::{repository, script, shell};

#[test]
fn every_example_runs() {
    let pages = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut failures = String::new();
    for page in pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        let script = script(&page, "sh");
        if script.contains("://") {
            failures += &format!(
                "{}: what needs a server goes in a `text` or `sh s3` block\n",
                page.display()
            );
            continue;
        }
        let output = shell(&script, tempfile::tempdir().unwrap().path()).output().unwrap();
        if !output.status.success() {
            failures +=
                &format!("{}:\n{}\n", page.display(), String::from_utf8_lossy(&output.stderr));
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn the_readme_loads_its_sample() {
    let script = script("README.md", "sh").replace("\\\n", "");
    let load =
        script.lines().find_map(|line| line.strip_prefix("cargo run -p lakeql-cli -- ")).unwrap();
    let lake = Lake::new();
    std::os::unix::fs::symlink(repository().join("tests"), lake.path("tests")).unwrap();
    assert!(
        succeed(shell(&format!("lakeql {load}"), &lake.path("")))
            .contains("Wrote 24 rows, 6 files")
    );
}
