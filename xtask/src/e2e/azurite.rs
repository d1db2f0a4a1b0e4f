use std::path::Path;
use std::process::Command;

use super::server::{Server, free_port};
use super::{BUCKET, install, isolate};
use crate::{Result, shell};

const ACCOUNT: &str = "lakeqltest";
/// "lakeql-test-secret" in Base64.
const KEY: &str = "bGFrZXFsLXRlc3Qtc2VjcmV0";

pub(super) fn start(directory: &Path) -> Result<Server> {
    let (node, script) = install::azurite()?;
    let port = free_port()?;
    let mut command = Command::new(&node);
    isolate(&mut command)
        .arg(script)
        .args(["--blobHost", "127.0.0.1", "--blobPort", &port.to_string()])
        .args(["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent"])
        .env("AZURITE_ACCOUNTS", format!("{ACCOUNT}:{KEY}"));
    let mut server = Server::spawn("Azurite", &mut command, port, directory)?;
    server.wait_for("/", "Azurite")?;

    let endpoint = format!("{}/{ACCOUNT}", server.url());
    let mut create = Command::new(node);
    create.args(["--eval", include_str!("create_container.js"), &endpoint, ACCOUNT, KEY, BUCKET]);
    shell::run(isolate(&mut create))?;
    server.variables = vec![
        ("AZURE_STORAGE_ENDPOINT", endpoint),
        ("AZURE_STORAGE_ACCOUNT_NAME", ACCOUNT.into()),
        ("AZURE_STORAGE_ACCOUNT_KEY", KEY.into()),
    ];
    Ok(server)
}
