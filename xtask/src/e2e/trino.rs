use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::minio::{ACCESS_KEY, REGION, SECRET_KEY};
use super::server::{Server, free_port};
use super::{install, isolate};
use crate::Result;

const JVM_OPTIONS: &[&str] = &[
    "-Xmx1G",
    "-XX:+UseG1GC",
    "-XX:TieredStopAtLevel=1",
    // The option above leaves 48 MiB for compiled code. Trino fills that, and then fails queries.
    "-XX:ReservedCodeCacheSize=512M",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djdk.attach.allowAttachSelf=true",
    "-Dfile.encoding=UTF-8",
    "-Dconfig=etc/config.properties",
];

const ALLOW_ALL: &str = "hive.security=allow-all
     hive.allow-register-partition-procedure=true
     hive.partition-projection-enabled=true";

/// Trino writes to a Delta table on S3 only if it is told that no other tool does at the same time.
const DELTA: &str = "delta.register-table-procedure.enabled=true
     delta.enable-non-concurrent-writes=true";

/// Each catalog, its metastore, and what it sets beyond Trino's defaults. `stock` refuses to drop
/// or alter a table; `permissive` shows the same tables, as after an administrator has allowed it.
const CATALOGS: [(&str, &str, &str); 4] = [
    ("hive", "hive", ALLOW_ALL),
    ("stock", "stock", ""),
    ("permissive", "stock", "hive.allow-add-column=true"),
    ("delta", "delta", DELTA),
];

/// For up to five seconds after Trino says that it has started, its scheduler does not know that
/// the node has any catalog. Only reading a table's files shows when that is over.
const PROBE: [&str; 4] = [
    "CREATE SCHEMA IF NOT EXISTS hive.probe",
    "CREATE TABLE IF NOT EXISTS hive.probe.ready (one integer)",
    "INSERT INTO hive.probe.ready VALUES 1",
    "SELECT one FROM hive.probe.ready",
];

pub(super) fn start(directory: &Path, s3_endpoint: &str) -> Result<Server> {
    let (java, home) = install::trino()?;
    let directory = directory.join("trino");
    let port = free_port()?;
    configure(&directory, &home, port)?;
    for catalog in CATALOGS {
        add_catalog(&directory, catalog, s3_endpoint)?;
    }
    // Java is started directly: Trino's launcher would need Python, and only assembles this line.
    let mut command = Command::new(java);
    isolate(&mut command)
        .args(JVM_OPTIONS)
        .arg("-cp")
        .arg(home.join("lib/*"))
        .arg("io.trino.server.TrinoServer")
        .envs([("LC_ALL", "C.UTF-8"), ("AWS_EC2_METADATA_DISABLED", "true")]);
    let mut server = Server::spawn("Trino", &mut command, port, &directory)?;
    server.wait_for("/v1/info", r#""starting":false"#)?;
    server.wait_until(|server| PROBE.iter().all(|sql| execute(server, sql).is_ok()))?;
    server.variables = vec![("LAKEQL_E2E_TRINO", server.url())];
    Ok(server)
}

/// Follows a statement to its end.
fn execute(server: &Server, sql: &str) -> Result {
    let mut reply = server.request("POST", "/v1/statement", sql)?;
    loop {
        let page: Value = serde_json::from_str(reply.split_once("\r\n\r\n").unwrap_or_default().1)?;
        if let Some(error) = page.get("error") {
            return Err(error.to_string().into());
        }
        let Some(next) = page["nextUri"].as_str() else { return Ok(()) };
        reply = server.request("GET", next.trim_start_matches(&server.url()), "")?;
    }
}

fn configure(directory: &Path, home: &Path, port: u16) -> Result {
    // Loading only these plugins saves most of the start-up time.
    fs::create_dir_all(directory.join("plugin"))?;
    for plugin in ["plugin/hive", "plugin/delta-lake"] {
        #[cfg(unix)]
        std::os::unix::fs::symlink(home.join(plugin), directory.join(plugin))?;
        #[cfg(windows)]
        std::os::windows::fs::symlink_dir(home.join(plugin), directory.join(plugin))?;
    }

    fs::create_dir_all(directory.join("etc/catalog"))?;
    let properties = format!(
        "node.environment=test
         node.id=test
         node.internal-address=127.0.0.1
         node.bind-ip=127.0.0.1
         coordinator=true
         node-scheduler.include-coordinator=true
         http-server.http.port={port}
         http-server.log.enabled=false
         discovery.uri=http://127.0.0.1:{port}"
    );
    Ok(fs::write(directory.join("etc/config.properties"), properties)?)
}

fn add_catalog(directory: &Path, catalog: (&str, &str, &str), s3_endpoint: &str) -> Result {
    let (name, metastore, extras) = catalog;
    let connector = if name == "delta" { "delta_lake" } else { "hive" };
    let metastore = directory.join("metastore").join(metastore);
    fs::create_dir_all(&metastore)?;
    let properties = format!(
        "connector.name={connector}
         hive.metastore=file
         hive.metastore.catalog.dir=file://{}
         hive.s3.endpoint={s3_endpoint}
         hive.s3.region={REGION}
         hive.s3.path-style-access=true
         hive.s3.aws-access-key={ACCESS_KEY}
         hive.s3.aws-secret-key={SECRET_KEY}
         {extras}",
        metastore.display()
    );
    Ok(fs::write(directory.join(format!("etc/catalog/{name}.properties")), properties)?)
}
