//! Installs the servers under `~/.cache/lakeql-e2e` the first time that they are needed.

use std::io;
use std::path::PathBuf;
use std::process::Command;

use crate::{Result, shell};

const CACHE: &str = "lakeql-e2e";

pub(super) fn minio() -> Result<PathBuf> {
    shell::on_path("minio").map_or_else(|| conda("minio-server", "bin/minio"), Ok)
}

/// The Java executable, and Trino's home directory.
pub(super) fn trino() -> Result<(PathBuf, PathBuf)> {
    let home = conda("trino-server=434", "opt/trino-server")?;
    Ok((conda("openjdk=17", "bin/java")?, home))
}

/// The Node executable, and the script of Azurite's blob service.
pub(super) fn azurite() -> Result<(PathBuf, PathBuf)> {
    let prefix = shell::cache(CACHE)?.join("azurite");
    let script = prefix.join("node_modules/azurite/dist/src/blob/main.js");
    let node = shell::on_path("node").ok_or("Azurite needs Node.js and npm on PATH")?;
    if !script.exists() {
        let mut npm = Command::new("npm");
        npm.args([
            "install",
            "--no-audit",
            "--no-fund",
            "--ignore-scripts",
            "azurite@3",
            "--prefix",
        ]);
        shell::run(npm.arg(prefix).stdout(io::stderr()))?;
    }
    Ok((node, script))
}

/// A Python with moto, boto3 and GeoPandas.
pub(super) fn python() -> Result<PathBuf> {
    shell::python(&format!("{CACHE}/moto"), &shell::workspace().join("xtask/readers/moto.txt"))
}

/// The path of a file that a conda-forge package provides.
fn conda(package: &str, file: &str) -> Result<PathBuf> {
    let prefix = shell::cache(CACHE)?.join("servers");
    let path = prefix.join(file);
    if !path.exists() {
        let micromamba = shell::on_path("micromamba");
        let mut install =
            Command::new(micromamba.ok_or(format!("{package} needs micromamba on PATH"))?);
        install.arg(if prefix.join("conda-meta").exists() { "install" } else { "create" });
        install.args([
            "--yes",
            "--quiet",
            "--override-channels",
            "--channel",
            "conda-forge",
            package,
        ]);
        shell::run(install.arg("--prefix").arg(prefix).stdout(io::stderr()))?;
    }
    Ok(path)
}
