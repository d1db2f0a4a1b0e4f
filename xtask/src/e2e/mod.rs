//! Runs the `#[ignore]`d tests against real servers on loopback.

mod azurite;
mod install;
mod minio;
mod moto;
mod readers;
mod server;
mod trino;

use std::io;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use tempfile::TempDir;

use self::server::{Process, Server};
use crate::{Result, shell, unexpected};

/// The name of the bucket and of the container.
const BUCKET: &str = "lakeql";
/// Variables that could point a test or a server at a real account.
const PRIVATE: &[&str] = &["AWS_", "AZURE_", "AZURITE_", "GOOGLE_", "MINIO_", "TRINO_", "LAKEQL_"];
const POLL: Duration = Duration::from_millis(100);

static STOP: AtomicBool = AtomicBool::new(false);

pub(crate) fn run(args: &[&str]) -> Result {
    let (package, filter) = match args {
        ["--serve"] => return serve(),
        ["--package" | "-p", package, filter @ ..] | [filter @ .., "--package" | "-p", package] => {
            (Some(*package), filter)
        }
        filter => (None, filter),
    };
    if let Some(flag) = filter.iter().find(|word| word.starts_with('-')) {
        return Err(unexpected(flag));
    }
    // `--tests` leaves out doctests, where `--ignored` would run examples that are not meant to.
    shell::run(shell::cargo_test(package).args(["--tests", "--no-run"]))?;
    let mut tests = shell::cargo_test(package);
    tests.envs(readers::variables()?);
    Servers::all()?.run(tests.args(["--tests", "--no-fail-fast", "--", "--ignored"]).args(filter))
}

fn serve() -> Result {
    let servers = Servers::all()?;
    for (name, value) in servers.variables() {
        println!("export {name}='{}'", value.replace('\'', r"'\''"));
    }
    eprintln!("Ready. Press Ctrl-C or close standard input to stop.");
    let input = thread::spawn(|| io::copy(&mut io::stdin(), &mut io::sink()));
    while !input.is_finished() && pause().is_ok() {}
    Ok(())
}

/// Sleeps briefly. It fails after a signal, so that the caller returns and the servers are dropped.
fn pause() -> Result {
    thread::sleep(POLL);
    if STOP.load(Ordering::Relaxed) { Err("interrupted".into()) } else { Ok(()) }
}

/// Running servers. Dropping this stops them and then removes their data.
pub(crate) struct Servers {
    running: Vec<Server>,
    directory: TempDir,
}

impl Servers {
    fn new() -> Result<Self> {
        ctrlc::set_handler(|| STOP.store(true, Ordering::Relaxed))?;
        Ok(Self { running: Vec::new(), directory: TempDir::with_prefix("lakeql-e2e-")? })
    }

    pub(crate) fn minio() -> Result<Self> {
        let mut servers = Self::new()?;
        servers.running.push(minio::start(servers.directory.path())?);
        Ok(servers)
    }

    fn all() -> Result<Self> {
        let mut servers = Self::minio()?;
        let (directory, s3) = (servers.directory.path(), servers.running[0].url());
        servers.running.push(azurite::start(directory)?);
        servers.running.push(moto::start(directory)?);
        servers.running.push(trino::start(directory, &s3)?);
        Ok(servers)
    }

    fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let variables = self.running.iter().flat_map(|server| &server.variables);
        variables.map(|(name, value)| (*name, value.as_str()))
    }

    /// Runs a command that sees these servers' settings, and none of the developer's own.
    pub(crate) fn run(&self, command: &mut Command) -> Result {
        isolate(command);
        let mut process = Process::spawn(command.envs(self.variables()))?;
        loop {
            match process.status()? {
                Some(status) => return shell::check(command, status),
                None => pause()?,
            }
        }
    }
}

fn isolate(command: &mut Command) -> &mut Command {
    shell::remove_variables(command, PRIVATE);
    let no_proxy = std::env::var("NO_PROXY").or(std::env::var("no_proxy")).unwrap_or_default();
    let no_proxy = format!("127.0.0.1,{no_proxy}");
    command.env("NO_PROXY", &no_proxy).env("no_proxy", no_proxy)
}
