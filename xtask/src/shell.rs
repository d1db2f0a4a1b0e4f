//! Finding things and running programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::{env, fs};

use serde_json::Value;

use crate::Result;

pub(crate) fn workspace() -> PathBuf {
    // The run-time value is right even when checkouts share a target directory.
    let xtask = env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    let mut root = PathBuf::from(xtask);
    root.pop();
    root
}

/// A directory for tools that outlive the checkout.
pub(crate) fn cache(name: &str) -> Result<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let usual = || Some(env::home_dir()?.join(".cache"));
    Ok(chosen.or_else(usual).ok_or("HOME is not set")?.join(name))
}

pub(crate) fn on_path(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(program)).find(|it| it.is_file())
}

pub(crate) fn cargo(args: &[&str]) -> Command {
    let mut command = in_workspace(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(args);
    command
}

/// Cargo, or a program that runs Cargo.
pub(crate) fn in_workspace(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(workspace());
    // `cargo run` describes xtask itself in these. Build scripts that watch them would rerun, and
    // everything above those scripts would be rebuilt.
    remove_variables(&mut command, &["CARGO_PKG_", "CARGO_MANIFEST_"]);
    command
}

/// `cargo test`, for one package or for all.
pub(crate) fn cargo_test(package: Option<&str>) -> Command {
    match package {
        Some(package) => cargo(&["test", "--all-features", "--package", package]),
        None => cargo(&["test", "--all-features", "--workspace"]),
    }
}

/// Runs `cargo build`, and returns the executable that it made.
pub(crate) fn build(args: &[&str]) -> Result<PathBuf> {
    let mut build = cargo(&["build", "--message-format=json-render-diagnostics"]);
    let messages = read(build.args(args))?;
    let mut messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let binary = messages.find_map(|message| message["executable"].as_str().map(PathBuf::from));
    Ok(binary.ok_or("the build made no executable")?)
}

/// Whether a script that is given these arguments still needs a `lakeql` to run.
pub(crate) fn lacks_binary(args: &[&str]) -> bool {
    let mut flags = args.iter().filter_map(|arg| arg.split('=').next());
    !flags.any(|flag| ["--lakeql", "--help", "-h"].contains(&flag))
}

/// The interpreter of a virtual environment that is cached under `name` and meets the requirements.
pub(crate) fn python(name: &str, requirements: &Path) -> Result<PathBuf> {
    let venv = cache(name)?.join("venv");
    let python = venv.join("bin/python");
    if !python.exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(&venv))?;
    }
    let installed = venv.join("lakeql-requirements.txt");
    if fs::read(&installed).ok() != Some(fs::read(requirements)?) {
        run(Command::new(&python).args(["-m", "pip", "install", "-qr"]).arg(requirements))?;
        fs::copy(requirements, installed)?;
    }
    Ok(python)
}

/// Keeps the variables with these prefixes from reaching the command.
pub(crate) fn remove_variables(command: &mut Command, prefixes: &[&str]) {
    for (name, _) in env::vars_os() {
        if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
}

pub(crate) fn run(command: &mut Command) -> Result {
    let status = command.status().map_err(|error| cannot_run(command, &error))?;
    check(command, status)
}

/// Runs a command for its standard output.
pub(crate) fn read(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| cannot_run(command, &error))?;
    check(command, output.status)?;
    Ok(String::from_utf8(output.stdout)?)
}

pub(crate) fn cannot_run(command: &Command, error: &std::io::Error) -> String {
    format!("cannot run {}: {error}", Path::new(command.get_program()).display())
}

pub(crate) fn check(command: &Command, status: ExitStatus) -> Result {
    let program = Path::new(command.get_program()).display();
    if status.success() { Ok(()) } else { Err(format!("{program} failed ({status})").into()) }
}

/// Fails with all of the problems, if there are any.
pub(crate) fn report(problems: &[String]) -> Result {
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\n       ").into()) }
}
