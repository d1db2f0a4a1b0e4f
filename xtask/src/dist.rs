//! Builds the wheel, and tries each way to install the command as a user would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::{Result, shell, unexpected};

const CACHE: &str = "lakeql-dist";

pub(crate) fn run(args: &[&str]) -> Result {
    match args {
        [] => wheel("release"),
        ["--dev"] => wheel("dev"),
        ["--sources"] => install_from_packages().and_then(|()| install_from_git()),
        _ => Err(unexpected(&args.join(" "))),
    }
}

fn target() -> PathBuf {
    let chosen = std::env::var_os("CARGO_TARGET_DIR");
    shell::workspace().join(chosen.unwrap_or("target".into()))
}

/// Builds the wheel into `target/dist`, and installs it in a new environment outside the checkout.
fn wheel(profile: &str) -> Result {
    let python = shell::python(CACHE, &shell::workspace().join("xtask/dist/requirements.txt"))?;
    let output = emptied(target().join("dist"))?;
    let mut maturin = shell::in_workspace(python.with_file_name("maturin"));
    shell::run(maturin.args(["build", "--strip", "--profile", profile, "--out"]).arg(&output))?;
    let wheel = fs::read_dir(&output)?.next().ok_or("maturin made no wheel")??.path();

    let environment = TempDir::with_prefix("lakeql-wheel-")?;
    shell::run(Command::new("python3").args(["-m", "venv"]).arg(environment.path()))?;
    let mut pip = Command::new(environment.path().join("bin/python"));
    pip.args(["-m", "pip", "install", "--quiet", "--no-index", "--disable-pip-version-check"]);
    shell::run(pip.arg(&wheel))?;
    try_out(&environment.path().join("bin/lakeql"), &wheel.display().to_string())
}

/// Packages every published crate, and builds the command from those archives alone.
fn install_from_packages() -> Result {
    let mut package = shell::cargo(&["package", "--no-verify", "--allow-dirty"]);
    for entry in fs::read_dir(shell::workspace().join("crates"))? {
        package.arg("--package").arg(entry?.file_name());
    }
    let archives = emptied(target().join("package"))?;
    shell::run(&mut package)?;

    // The path stays the same between runs, so that builds replace each other in `target`.
    let unpacked = emptied(shell::cache(CACHE)?.join("crates"))?;
    let mut patches = Vec::new();
    for entry in fs::read_dir(archives)? {
        let archive = entry?.path();
        let Some(name) = crate_name(&archive) else { continue };
        let directory = emptied(unpacked.join(name))?;
        let mut tar = Command::new("tar");
        shell::run(
            tar.args(["--strip-components=1", "-xzf"]).arg(&archive).current_dir(&directory),
        )?;
        if name != "lakeql-cli" {
            patches.push(format!("--config=patch.crates-io.{name}.path={directory:?}"));
        }
    }
    // The patches change the lock file, so it cannot be `--locked`. Its versions still apply.
    let mut build = shell::cargo(&["build", "--target-dir"]);
    // A package has no profiles. With the workspace's, the dependencies need not be built again.
    build.env("CARGO_PROFILE_DEV_DEBUG", "false");
    shell::run(build.arg(target()).args(&patches).current_dir(unpacked.join("lakeql-cli")))?;
    try_out(&target().join("debug/lakeql"), "the packaged crates")
}

/// The crate that an archive such as `lakeql-read-0.1.0.crate` holds.
fn crate_name(archive: &Path) -> Option<&str> {
    let stem = archive.file_name()?.to_str()?.strip_suffix(".crate")?;
    Some(stem.rsplit_once('-')?.0)
}

/// Installs the last commit, which may lack what is only in the working tree.
fn install_from_git() -> Result {
    let root = TempDir::with_prefix("lakeql-git-")?;
    let url = format!("file://{}", shell::workspace().display());
    let mut install =
        shell::cargo(&["install", "--debug", "--locked", "--git", &url, "lakeql-cli"]);
    // Cargo takes the files of a git checkout to be unchanging, so in a shared target directory it
    // would reuse the libraries of whichever commit was built there last.
    install.arg("--target-dir").arg(root.path().join("target"));
    shell::run(install.arg("--root").arg(root.path()))?;
    try_out(&root.path().join("bin/lakeql"), &url)
}

/// Loads a table of each format in an empty directory, with nothing from the environment.
fn try_out(lakeql: &Path, origin: &str) -> Result {
    let scratch = TempDir::with_prefix("lakeql-dist-")?;
    fs::write(scratch.path().join("orders.csv"), "id,placed\n1,2025-03-20\n2,2025-04-01\n")?;
    let run = |line: &str| {
        let mut command = Command::new(lakeql);
        shell::read(command.args(line.split(' ')).env_clear().current_dir(&scratch))
    };
    for format in ["hive", "bare", "delta"] {
        let flags = format!("--strategy append --table-format {format} --partitioning placed");
        run(&format!("write orders.csv --to {format} {flags}"))?;
        let shown = run(&format!("show {format}"))?;
        if !shown.contains("2 rows, 2 files") {
            return Err(format!("the command from {origin} made this table:\n{shown}").into());
        }
    }
    println!("The command works from {origin}");
    Ok(())
}

fn emptied(directory: PathBuf) -> Result<PathBuf> {
    if directory.exists() {
        fs::remove_dir_all(&directory)?;
    }
    fs::create_dir_all(&directory)?;
    Ok(directory)
}
