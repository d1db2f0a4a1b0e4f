//! Builds the command and hands it to the soak in `xtask/soak`.

use std::process::Command;

use crate::{Result, e2e, shell};

pub(crate) fn run(args: &[&str]) -> Result {
    let scripts = shell::workspace().join("xtask/soak");
    let mut soak = Command::new(shell::python("lakeql-soak", &scripts.join("requirements.txt"))?);
    soak.arg(scripts.join("soak.py")).args(args);
    if shell::lacks_binary(args) {
        // A debug build is the one that the tests have made, and its assertions are on.
        soak.arg("--lakeql").arg(shell::build(&["--workspace", "--bin", "lakeql"])?);
    }
    if args.contains(&"--minio") {
        e2e::Servers::minio()?.run(&mut soak)
    } else {
        shell::run(&mut soak)
    }
}
