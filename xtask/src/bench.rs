//! Builds the release binary and hands it to the race in `xtask/bench`.

use std::path::PathBuf;
use std::process::Command;

use crate::{Result, e2e, shell};

const LAKEQL: &[&str] = &["--package", "lakeql-cli"];

pub(crate) fn run(args: &[&str]) -> Result {
    let scripts = shell::workspace().join("xtask/bench");
    let mut race = Command::new(shell::python("lakeql-bench", &scripts.join("requirements.txt"))?);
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
    if shell::lacks_binary(args) {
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
    shell::build(&[&["--release"], target].concat())
}
