use std::fs;
use std::path::Path;
use std::process::Command;

use super::server::{Server, free_port};
use super::{BUCKET, install, isolate};
use crate::Result;

pub(super) const ACCESS_KEY: &str = "lakeql-test";
pub(super) const SECRET_KEY: &str = "lakeql-test-secret";
pub(super) const REGION: &str = "us-east-1";

pub(super) fn start(directory: &Path) -> Result<Server> {
    let data = directory.join("minio");
    // On a single drive, a top-level directory is a bucket.
    fs::create_dir_all(data.join(BUCKET))?;
    let port = free_port()?;
    let mut command = Command::new(install::minio()?);
    isolate(&mut command)
        .args(["server", "--address", &format!("127.0.0.1:{port}"), "--certs-dir", "certs"])
        .arg(&data)
        .envs([("MINIO_ROOT_USER", ACCESS_KEY), ("MINIO_ROOT_PASSWORD", SECRET_KEY)])
        .envs([
            ("MINIO_UPDATE", "off"),
            ("MINIO_BROWSER", "off"),
            ("MINIO_CALLHOME_ENABLE", "off"),
        ]);
    let mut server = Server::spawn("MinIO", &mut command, port, directory)?;
    server.wait_for("/minio/health/cluster", "200 OK")?;

    let no_profile = directory.join("no-profile").display().to_string();
    server.variables = vec![
        ("LAKEQL_E2E_S3_ENDPOINT", server.url()),
        ("LAKEQL_E2E_S3_DIR", data.display().to_string()),
        ("AWS_ENDPOINT_URL", server.url()),
        ("AWS_ACCESS_KEY_ID", ACCESS_KEY.into()),
        ("AWS_SECRET_ACCESS_KEY", SECRET_KEY.into()),
        ("AWS_REGION", REGION.into()),
        ("AWS_EC2_METADATA_DISABLED", "true".into()),
        ("AWS_CONFIG_FILE", no_profile.clone()),
        ("AWS_SHARED_CREDENTIALS_FILE", no_profile),
        ("MINIO_ACCESS_KEY_ID", ACCESS_KEY.into()),
        ("MINIO_SECRET_ACCESS_KEY", SECRET_KEY.into()),
    ];
    Ok(server)
}
