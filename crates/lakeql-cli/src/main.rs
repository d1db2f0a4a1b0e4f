//! The `lakeql` command. It turns flags and config files into calls of `lakeql-pipeline`, and their
//! results into text. Run `lakeql --help` for its use.

mod args;
mod commands;
mod config_file;
mod expansion;
mod failure;
mod health;
mod memory;
mod output;
mod remedy;
mod settings;
mod show;
mod signals;
mod supervise;
mod values;

use std::ffi::OsString;
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::OnceLock;

use crate::failure::Failure;

static FIRST_PANIC: OnceLock<String> = OnceLock::new();

fn main() -> ExitCode {
    // A panic on a worker thread, as a corrupt Parquet file can cause, comes back as an error.
    panic::set_hook(Box::new(|panic| _ = FIRST_PANIC.set(panic.to_string())));
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| run(&mut arguments)));
    let panicked = |_| Err(Failure::Panic(FIRST_PANIC.get().cloned().unwrap_or_default()));
    match outcome.unwrap_or_else(panicked) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(arguments.iter().any(|argument| argument == "--json")),
    }
}

fn run(arguments: &mut Vec<OsString>) -> Result<(), Failure> {
    let (cli, file) = config_file::parse(arguments)?;
    memory::watch_budget(&cli.command);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        signals::survive_file_size_limit()?;
        commands::run(cli.command, file).await
    });
    runtime.shutdown_background();
    result
}
