use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use lakeql_storage::{Credentials, StorageConfig, StorageType, conformance};

use crate::support::{MIB, abandon_upload, e2e_variable, fill, open, paths, step, unique};

const AWKWARD: &[&str] = &["k=a%2Fb", "k=100%25", "k=a b+c", "k=東京", "k=#?~;'&<>", "k=x."];

fn config(kind: StorageType) -> StorageConfig {
    let endpoint = Some(e2e_variable("LAKEQL_E2E_S3_ENDPOINT"));
    let mut config = StorageConfig::default();
    (config.kind, config.endpoint) = (Some(kind), endpoint);
    config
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
    let mut config = config(StorageType::Minio);
    (config.bucket, config.base_path) = (Some("lakeql".into()), Some(format!("/{base}/")));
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
    let storage = open(&config(StorageType::S3), &format!("s3://lakeql/{}", unique("drop"))).await;
    for destination in [None, Some("to")] {
        let before = uploads_in_progress();
        abandon_upload(&*storage, "from", destination).await;
        // The abort is a task, which cannot run until this one yields.
        wait_until_ended(&uploads_in_progress() - &before).await;
    }
    let before = uploads_in_progress();
    storage.stage("from/0", Some("to"), vec![0; MIB].into()).await.unwrap();
    let started = &uploads_in_progress() - &before;
    let another = open(&config(StorageType::S3), &storage.url()).await;
    another.delete_prefix("from").await.unwrap();
    wait_until_ended(started).await;
}

fn uploads_in_progress() -> HashSet<PathBuf> {
    let keys = fs::read_dir(on_server(".minio.sys/multipart")).unwrap().flatten();
    keys.flat_map(|key| fs::read_dir(key.path())).flatten().flatten().map(|it| it.path()).collect()
}

/// Uploads that other tests have started meanwhile end soon too.
async fn wait_until_ended(uploads: HashSet<PathBuf>) {
    assert!(!uploads.is_empty());
    for _ in 0..600 {
        if uploads_in_progress().is_disjoint(&uploads) {
            return;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("the upload's parts are still on the server");
}

#[tokio::test]
#[ignore = "needs MinIO: run `cargo xtask e2e`"]
async fn another_process_completes_a_staged_upload_and_only_at_its_destination() {
    let location = format!("s3://lakeql/{}", unique("pending"));
    let stager = open(&config(StorageType::S3), &location).await;
    let from = stager.stage("from/0", Some("to"), vec![7; MIB].into()).await.unwrap();
    assert!(stager.head(&from).await.unwrap().unwrap().size < 1024);

    let mover = open(&config(StorageType::S3), &location).await;
    let error = mover.move_all(&[step(&from, "elsewhere")]).await.unwrap_err();
    assert!(error.to_string().contains("staged for"), "{error}");
    mover.move_all(&[step(from, "to")]).await.unwrap();
    assert_eq!(paths(&*mover, "").await, ["to"]);
    assert!(mover.get("to").await.unwrap().unwrap() == vec![7; MIB]);
}

#[tokio::test]
#[ignore = "needs MinIO: run `cargo xtask e2e`"]
async fn an_upload_that_has_expired_is_lost() {
    let storage = open(&config(StorageType::S3), &format!("s3://lakeql/{}", unique("old"))).await;
    let from = storage.stage("from/0", Some("to"), vec![7; MIB].into()).await.unwrap();
    // As after a lifecycle rule: the upload is gone, and its receipt is still there.
    let receipt = storage.get(&from).await.unwrap().unwrap();
    storage.delete_prefix("from").await.unwrap();
    storage.upload(&from, receipt).await.unwrap();
    assert!(storage.move_all(&[step(from, "to")]).await.unwrap_err().is_not_found());
    storage.delete_prefix("from").await.unwrap();
    assert_eq!(storage.list("").await.unwrap(), []);
}

#[tokio::test]
#[ignore = "needs MinIO: run `cargo xtask e2e`"]
async fn keys_in_code_outrank_the_environment() {
    let secret = e2e_variable("AWS_SECRET_ACCESS_KEY");
    for (secret_access_key, works) in [(secret, true), ("wrong".into(), false)] {
        let access_key_id = e2e_variable("AWS_ACCESS_KEY_ID");
        let keys = Credentials::Aws { access_key_id, secret_access_key, session_token: None };
        let mut config = config(StorageType::S3);
        config.credentials = Some(keys);
        let storage = open(&config, &format!("s3://lakeql/{}", unique("keys"))).await;
        assert_eq!(storage.list("").await.is_ok(), works);
    }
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
    let keys = format!("region=us-east-1\naws_access_key_id={id}\naws_secret_access_key={secret}");
    let for_all = format!("endpoint_url={endpoint}?unusable");
    let for_s3 =
        format!("endpoint_url={endpoint}\nservices=ours\n[services ours]\ns3 =\n  {for_all}");
    for (setting, keeps_keys) in [(&for_all, false), (&for_all, true), (&for_s3, false)] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, format!("[profile lake]\n{keys}\n{setting}\n")).unwrap();
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        child.args(["--ignored", "--exact", "s3::a_profile_gives_the_keys_and_the_endpoint"]);
        child.env_remove("AWS_ENDPOINT_URL").env_remove("AWS_REGION");
        if !keeps_keys {
            child.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
        }
        let output = child.env("AWS_PROFILE", "lake").env("AWS_CONFIG_FILE", file.path()).output();
        let report = String::from_utf8(output.unwrap().stdout).unwrap();
        assert!(report.contains("1 passed"), "{setting}: {report}");
    }
}
