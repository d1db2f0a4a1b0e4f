use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::pause;
use crate::{Result, shell};

const START_TIMEOUT: Duration = Duration::from_secs(300);
const REPLY_TIMEOUT: Duration = Duration::from_secs(5);
const LOG_LINES_SHOWN: usize = 40;

/// A child process that is killed when dropped.
pub(super) struct Process(Child);

impl Process {
    pub(super) fn spawn(command: &mut Command) -> Result<Self> {
        Ok(Self(command.spawn().map_err(|error| shell::cannot_run(command, &error))?))
    }

    pub(super) fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.try_wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(super) struct Server {
    process: Process,
    port: u16,
    log: PathBuf,
    /// What a client needs in its environment.
    pub(super) variables: Vec<(&'static str, String)>,
}

pub(super) fn free_port() -> Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}

impl Server {
    pub(super) fn spawn(name: &str, command: &mut Command, port: u16, dir: &Path) -> Result<Self> {
        eprintln!("Starting {name} on port {port}");
        let log = dir.join(format!("{name}.log"));
        let file = File::create(&log)?;
        command.current_dir(dir).stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        Ok(Self { process: Process::spawn(command)?, port, log, variables: Vec::new() })
    }

    pub(super) fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Waits until the reply to a GET of `path` contains `sign`.
    pub(super) fn wait_for(&mut self, path: &str, sign: &str) -> Result {
        self.wait_until(|server| {
            server.request("GET", path, "").is_ok_and(|reply| reply.contains(sign))
        })
    }

    pub(super) fn wait_until(&mut self, is_ready: impl Fn(&Self) -> bool) -> Result {
        let deadline = Instant::now() + START_TIMEOUT;
        while !is_ready(self) {
            pause()?;
            if self.process.status()?.is_some() || Instant::now() > deadline {
                let log = fs::read_to_string(&self.log)?;
                let lines: Vec<_> = log.lines().collect();
                let tail = lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n");
                return Err(format!("the server did not start. Its log ends:\n{tail}").into());
            }
        }
        Ok(())
    }

    /// The whole reply, with its status line and headers. Trino wants a user, and the others ignore it.
    pub(super) fn request(&self, method: &str, path: &str, body: &str) -> io::Result<String> {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port))?;
        stream.set_read_timeout(Some(REPLY_TIMEOUT))?;
        let headers = format!(
            "Host: 127.0.0.1:{}\r\nX-Trino-User: xtask\r\nContent-Length: {}",
            self.port,
            body.len()
        );
        stream
            .write_all(format!("{method} {path} HTTP/1.0\r\n{headers}\r\n\r\n{body}").as_bytes())?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply).map(|_| reply)
    }
}
