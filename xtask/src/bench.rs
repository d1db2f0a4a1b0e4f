//! Builds the release binary and hands it to the race in `xtask/bench`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::{Result, e2e, shell};

const LAKEQL: &[&str] = &["--package", "lakeql-cli"];

pub(crate) fn run(args: &[&str]) -> Result {
    let scripts = shell::workspace().join("xtask/bench");
    let mut race = Command::new(python(&scripts.join("requirements.txt"))?);
    if args == ["--library"] {
        // With the command selected too, the dependencies are the ones built for it.
        let example =
            build(&["-p", "lakeql-cli", "-p", "lakeql-pipeline", "--example", "interfaces"])?;
        return shell::run(race.arg(scripts.join("library.py")).arg(example));
    }
    if args == ["--scaling"] {
        return shell::run(race.arg(scripts.join("scaling.py")).arg(build(LAKEQL)?));
    }
    race.arg(scripts.join("race.py"));
    let flags = args.iter().filter_map(|arg| arg.split('=').next());
    if !flags.into_iter().any(|flag| ["--lakeql", "--help", "-h"].contains(&flag)) {
        race.arg("--lakeql").arg(build(LAKEQL)?);
    }
    race.args(args);
    if args.contains(&"--s3") {
        e2e::Servers::minio()?.run(&mut race)
    } else {
        shell::run(&mut race)
    }
}

fn build(target: &[&str]) -> Result<PathBuf> {
    let mut build = shell::cargo(&["build", "--release"]);
    let messages = shell::read(build.args(target).arg("--message-format=json-render-diagnostics"))?;
    let mut messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let binary = messages.find_map(|message| message["executable"].as_str().map(PathBuf::from));
    Ok(binary.ok_or("the build made no executable")?)
}

/// The interpreter of a virtual environment that has the peers installed.
fn python(requirements: &Path) -> Result<PathBuf> {
    let venv = shell::cache("lakeql-bench")?.join("venv");
    let python = venv.join("bin/python");
    if !python.exists() {
        shell::run(Command::new("python3").args(["-m", "venv"]).arg(&venv))?;
    }
    let installed = venv.join("lakeql-requirements.txt");
    if fs::read(&installed).ok() != Some(fs::read(requirements)?) {
        shell::run(Command::new(&python).args(["-m", "pip", "install", "-qr"]).arg(requirements))?;
        fs::copy(requirements, installed)?;
    }
    Ok(python)
}
