//! The code blocks of the manual's pages, and a shell that runs them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The blocks whose opening fence has exactly this label, as one script.
pub(crate) fn script(page: impl AsRef<Path>, label: &str) -> String {
    let text = fs::read_to_string(repository().join(page)).unwrap();
    let fence = format!("\n```{label}\n");
    let blocks = text.split(&fence).skip(1);
    blocks.map(|block| format!("{}\n", block.split("\n```").next().unwrap())).collect()
}

/// The value of `PATH` under which `lakeql` is the command being tested.
pub(crate) fn path_with_lakeql() -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_lakeql")).parent().unwrap().display();
    format!("{binaries}:{}", env::var("PATH").unwrap())
}

/// Runs a script up to its first failure.
pub(crate) fn shell(script: &str, directory: &Path) -> Command {
    let mut shell = Command::new("sh");
    // No example may find the developer's credentials.
    shell.env_clear().env("PATH", path_with_lakeql());
    shell.args(["-exc", "--", script]).current_dir(directory);
    shell
}
