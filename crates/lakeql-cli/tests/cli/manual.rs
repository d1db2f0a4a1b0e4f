//! The examples in the manual run.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::lake::{BINARY, Lake, succeed};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The `sh` blocks of a page, as one script.
fn script(page: &Path) -> String {
    let text = fs::read_to_string(page).unwrap();
    let blocks = text.split("\n```sh\n").skip(1);
    blocks.map(|block| format!("{}\n", block.split("\n```").next().unwrap())).collect()
}

fn shell(script: &str, directory: &Path) -> Command {
    let binaries = Path::new(BINARY).parent().unwrap().display();
    let mut shell = Command::new("sh");
    // No example may find the developer's credentials.
    shell.env_clear().env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap()));
    shell.args(["-exc", "--", script]).current_dir(directory);
    shell
}

#[test]
fn every_example_runs() {
    let pages = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut failures = String::new();
    for page in pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        let script = script(&page);
        if script.contains("://") {
            failures += &format!("{}: what needs a server goes in a text block\n", page.display());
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
    let script = script(&repository().join("README.md")).replace("\\\n", "");
    let load =
        script.lines().find_map(|line| line.strip_prefix("cargo run -p lakeql-cli -- ")).unwrap();
    let lake = Lake::new();
    std::os::unix::fs::symlink(repository().join("tests"), lake.path("tests")).unwrap();
    assert!(
        succeed(shell(&format!("lakeql {load}"), &lake.path("")))
            .contains("Wrote 24 rows, 6 files")
    );
}
