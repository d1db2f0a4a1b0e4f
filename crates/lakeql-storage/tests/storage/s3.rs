use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use lakeql_storage::{StorageConfig, StorageType};

use crate::conformance::{self, AWKWARD, abandon_upload, fill};
use crate::{e2e_variable, open, unique};

fn config(kind: StorageType) -> StorageConfig {
    let endpoint = Some(e2e_variable("LAKEQL_E2E_S3_ENDPOINT"));
    StorageConfig { kind: Some(kind), endpoint, ..StorageConfig::default() }
}

/// MinIO keeps an object in a directory named by its key, which gives an independent view.
fn on_server(path: &str) -> PathBuf {
    PathBuf::from(e2e_variable("LAKEQL_E2E_S3_DIR")).join(path)
}

#[tokio::test]
#[ignore = "needs MinIO: run `cargo xtask e2e`"]
async fn minio_conforms() {
    let location = format!("s3://lakeql/{}", unique("conformance"));
    conformance::run(&*open(&config(StorageType::S3), &location).await).await;
}

#[tokio::test]
#[ignore = "needs MinIO: run `cargo xtask e2e`"]
async fn keys_reach_the_server_as_written() {
    let base = unique("keys %2F");
    let (bucket, base_path) = (Some("lakeql".into()), Some(format!("/{base}/")));
    let config = StorageConfig { bucket, base_path, ..config(StorageType::Minio) };
    let storage = config.open(None).await.unwrap();
    assert_eq!(storage.url(), format!("s3://lakeql/{base}"));
    fill(&*storage, AWKWARD).await;
    for name in AWKWARD {
        assert!(on_server(&format!("lakeql/{base}/{name}/xl.meta")).exists(), "{name}");
    }
}

#[tokio::test]
#[ignore = "needs MinIO: run `cargo xtask e2e`"]
async fn a_dropped_upload_is_aborted() {
    let storage = open(&config(StorageType::S3), "s3://lakeql").await;
    // Uploads in progress are two levels down. Those that other tests start meanwhile end soon too.
    let in_progress = || -> HashSet<_> {
        let keys = fs::read_dir(on_server(".minio.sys/multipart")).unwrap().flatten();
        keys.flat_map(|key| fs::read_dir(key.path()))
            .flatten()
            .flatten()
            .map(|it| it.path())
            .collect()
    };
    let before = in_progress();
    abandon_upload(&*storage, &unique("dropped")).await;
    // The abort is a task, which cannot run until this one yields.
    assert!(!in_progress().is_subset(&before));
    for _ in 0..600 {
        if in_progress().is_subset(&before) {
            return;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("the upload's parts are still on the server");
}

#[tokio::test]
#[ignore = "needs MinIO: run `cargo xtask e2e`"]
async fn a_missing_bucket_is_not_an_empty_store() {
    let storage = open(&config(StorageType::S3), "s3://no-such-bucket/a").await;
    for error in [storage.get("b").await.unwrap_err(), storage.list("").await.unwrap_err()] {
        assert!(!error.is_not_found() && error.to_string().contains("NoSuchBucket"), "{error}");
    }
}

/// Profiles are found through the process's environment, so this test runs itself in another.
#[cfg(feature = "aws-profile")]
#[tokio::test]
#[ignore = "needs MinIO: run `cargo xtask e2e`"]
async fn a_profile_gives_the_keys_and_the_endpoint() {
    let endpoint = e2e_variable("LAKEQL_E2E_S3_ENDPOINT");
    if std::env::var_os("AWS_PROFILE").is_some() {
        // Any other outcome would mean that the profile's endpoint is being ignored.
        let refused = StorageConfig::default().open(Some("s3://lakeql")).await.unwrap_err();
        assert!(refused.to_string().contains("the endpoint must be"), "{refused}");
        let storage = open(&config(StorageType::S3), "s3://lakeql").await;
        return assert!(storage.create(&unique("profile"), "".into()).await.unwrap());
    }
    let (id, secret) = (e2e_variable("AWS_ACCESS_KEY_ID"), e2e_variable("AWS_SECRET_ACCESS_KEY"));
    let file = tempfile::NamedTempFile::new().unwrap();
    let profile = format!(
        "[profile lake]\nregion=us-east-1\nendpoint_url={endpoint}?unusable\n\
         aws_access_key_id={id}\naws_secret_access_key={secret}\n"
    );
    fs::write(&file, profile).unwrap();
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--ignored", "--exact", "s3::a_profile_gives_the_keys_and_the_endpoint"]);
    for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL", "AWS_REGION"] {
        child.env_remove(name);
    }
    let output = child.env("AWS_PROFILE", "lake").env("AWS_CONFIG_FILE", file.path()).output();
    let report = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(report.contains("1 passed"), "{report}");
}
