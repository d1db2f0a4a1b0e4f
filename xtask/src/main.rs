//! The project's chores, run as `cargo xtask TASK`.

mod api;
mod bench;
mod dist;
mod docs;
mod e2e;
mod imports;
mod items;
mod layers;
mod modules;
mod proptest;
mod shell;
mod soak;

use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "\
Usage: cargo xtask TASK

  proptest [--seed N] [--cases N] [--package P]
                               Run the tests with more cases, and a new seed unless one is given
  layers                       Check what each crate may depend on, and that it has no import cycle
  api [--update]               Check each library's public-api.txt against its sources, or rewrite it
  docs                         Build the API docs, and check the links in the Markdown pages
  dist [--dev]                 Build the wheel into target/dist, and try it in a new environment
  dist --sources               Try the command as built from the packaged crates and from a git URL
  e2e [--package P] [FILTER]   Run the tests that need MinIO, Azurite and Trino
  e2e --serve                  Start those servers, print their settings, and wait for end of input
  soak [--minio] [--seconds N] [--seed N]
                               Kill concurrent loads at random, and check that no row is lost or doubled
  bench [ARGS]                 Race the release build against its peers; see bench --help
  bench --library              Race the library on data in memory
  bench --scaling              See how the command's costs grow";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let outcome = match args.as_slice() {
        ["proptest", args @ ..] => proptest::run(args),
        ["layers"] => layers::run().and_then(|()| modules::run()),
        ["api"] => api::run(false),
        ["api", "--update"] => api::run(true),
        ["docs"] => docs::run(),
        ["dist", args @ ..] => dist::run(args),
        ["e2e", args @ ..] => e2e::run(args),
        ["soak", args @ ..] => soak::run(args),
        ["bench", args @ ..] => bench::run(args),
        [] | ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => Err(unexpected(&args.join(" "))),
    };
    outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

fn unexpected(argument: &str) -> Box<dyn std::error::Error> {
    format!("unexpected or incomplete argument `{argument}`\n\n{USAGE}").into()
}
