use lakeql_storage::{StorageConfig, StorageType};

use crate::support::{open, unique};

#[test]
fn keys_are_camel_case() {
    let text = r#"{"type": "minio", "bucket": "lake", "basePath": "a/b"}"#;
    let config: StorageConfig = serde_json::from_str(text).unwrap();
    assert_eq!((config.kind, config.base_path.as_deref()), (Some(StorageType::Minio), Some("a/b")));
}

#[cfg(unix)]
#[tokio::test]
async fn every_spelling_of_a_directory_has_one_url() {
    let name = unique("a b%20c");
    let path = std::env::current_dir().unwrap().join(&name).display().to_string();
    let url = format!("file://{path}");
    for location in [&name, &path, &url, &format!("{url}/"), &format!("./x/../{name}//")] {
        assert_eq!(open(&StorageConfig::default(), location).await.url(), url);
    }
}

#[tokio::test]
async fn bad_locations_are_configuration_errors() {
    // With no endpoint, this could not open a bucket even if a location were wrongly accepted.
    let mut config = StorageConfig::default();
    config.kind = Some(StorageType::Minio);
    for (location, remedy) in [
        (None, "`bucket`"),
        (Some(""), "empty"),
        (Some("Cargo.toml"), "not a directory"),
        (Some("file://relative/path"), "absolute"),
        (Some("ftp://me:hunter2@127.0.0.1/a"), "s3a"),
        (Some("s3:/lake/a"), "two slashes"),
        (Some("s3://"), "bucket's name"),
        (Some("s3://me:hunter2@lake/a"), "environment"),
        (Some("s3://lake/a?X-Amz-Signature=hunter2"), "signed URL"),
        (Some("s3://lake/a/../b"), "`..`"),
    ] {
        let error = config.open(location).await.unwrap_err();
        assert!(error.is_config() && error.to_string().contains(remedy), "{error}");
        assert!(!format!("{error} {error:?}").contains("hunter2"), "{error:?}");
    }
}
