use std::path::Path;
use std::process::Command;

use super::server::{Server, free_port};
use super::{install, isolate};
use crate::Result;

/// Starts moto, which stands in for AWS Glue. Its Python also has the readers that tests call.
pub(super) fn start(directory: &Path) -> Result<Server> {
    let (python, port) = (install::python()?, free_port()?);
    let mut command = Command::new(&python);
    isolate(&mut command)
        .args(["-m", "moto.server", "--host", "127.0.0.1", "--port", &port.to_string()])
        .env("AWS_EC2_METADATA_DISABLED", "true");
    let mut server = Server::spawn("moto", &mut command, port, directory)?;
    server.wait_for("/moto-api/", "200 OK")?;
    server.variables = vec![
        ("LAKEQL_E2E_GLUE", server.url()),
        ("LAKEQL_E2E_PYTHON", python.display().to_string()),
        ("AWS_ENDPOINT_URL_GLUE", server.url()),
    ];
    Ok(server)
}
