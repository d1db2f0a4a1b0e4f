//! Opening a store sends no request, so none of these needs a server.

use super::environment::Environment;
use super::{azure, gcs, s3};
use crate::config::{Credentials, StorageConfig};
use crate::location::{Cloud, Location};
use crate::operations::StorageOperations;

const ENDPOINT: &str = r#"{"endpoint": "http://127.0.0.1:1"}"#;
const MINIO: &str = r#"{"type": "minio", "endpoint": "http://127.0.0.1:1"}"#;
const KEYS: &str = "AWS_ACCESS_KEY_ID=id AWS_SECRET_ACCESS_KEY=hunter2";

/// The store's URL, or why it cannot be opened.
async fn open(location: &str, config: &str, variables: &str) -> Result<String, String> {
    open_with(location, serde_json::from_str(config).unwrap(), variables).await
}

async fn open_with(
    location: &str,
    config: StorageConfig,
    variables: &str,
) -> Result<String, String> {
    let variables = variables.split(' ').filter_map(|pair| pair.split_once('='));
    let environment = Environment::new(variables.map(|(name, value)| (name.into(), value.into())));
    let Ok(Location::Cloud(bucket)) = Location::parse(location) else { panic!("{location}") };
    let outcome = match bucket.cloud {
        Cloud::Azure => azure::open(&config, &bucket, &environment).await,
        Cloud::Gcs => gcs::open(&config, &bucket, &environment).await,
        Cloud::S3 => s3::open(&config, &bucket, &environment).await,
    };
    assert!(!format!("{:?} {outcome:?}", config.credentials).contains("hunter2"), "{outcome:?}");
    outcome.map(|storage| storage.url())
}

#[tokio::test]
async fn urls_take_their_canonical_form() {
    let minio_keys = "MINIO_ACCESS_KEY_ID=id MINIO_SECRET_ACCESS_KEY=hunter2";
    let azure_keys = "AZURE_STORAGE_ACCOUNT=me AZURE_STORAGE_KEY=hunter2A";
    let connection = "AZURE_STORAGE_CONNECTION_STRING=AccountName=me;AccountKey=hunter2A";
    let canonical = "abfss://lake@me.dfs.core.windows.net/t";
    let other = "abfss://lake@you.dfs.core.chinacloudapi.cn";
    let national = format!("{connection};EndpointSuffix=core.usgovcloudapi.net");
    for (location, config, variables, url) in [
        ("s3a://lake/a b/%2F/", ENDPOINT, KEYS, "s3://lake/a b/%2F"),
        ("s3://lake", MINIO, minio_keys, "s3://lake"),
        ("az://lake/t", ENDPOINT, azure_keys, canonical),
        ("az://lake/t", ENDPOINT, connection, canonical),
        ("az://lake", ENDPOINT, &national, "abfss://lake@me.dfs.core.usgovcloudapi.net"),
        (other, ENDPOINT, azure_keys, other),
    ] {
        assert_eq!(open(location, config, variables).await.as_deref(), Ok(url));
    }
}

#[tokio::test]
async fn unusable_settings_are_refused_with_the_remedy() {
    let with_password = r#"{"endpoint": "http://me:hunter2@127.0.0.1:1"}"#;
    for (location, config, variables, remedy) in [
        ("s3://lake", ENDPOINT, "", "AWS_ACCESS_KEY_ID"),
        ("s3://lake", "{}", "AWS_ENDPOINT_URL=http://127.0.0.1:1", "AWS_ACCESS_KEY_ID"),
        ("s3://lake", ENDPOINT, "AWS_SKIP_SIGNATURE=False", "AWS_ACCESS_KEY_ID"),
        ("s3://lake", ENDPOINT, "AWS_ACCESS_KEY_ID=id", "SecretAccessKey"),
        ("s3://lake", ENDPOINT, &format!("{KEYS} AWS_SESSION_TOKEN=hunter2\n"), "line break"),
        ("s3://lake", ENDPOINT, &format!("{KEYS} AWS_REGION=eu/west"), "region"),
        ("s3://lake", r#"{"type": "minio"}"#, KEYS, "endpoint"),
        ("s3://lake", MINIO, KEYS, "MINIO_ACCESS_KEY_ID"),
        ("s3://lake", r#"{"endpoint": "localhost:1"}"#, KEYS, "http://"),
        ("s3://lake", with_password, KEYS, "no credentials in it"),
        ("s3://lake", ENDPOINT, &format!("{KEYS} AWS_TIMEOUT=30"), "like 30s"),
        (
            "s3://lake",
            ENDPOINT,
            &format!("{KEYS} AWS_ALLOW_INVALID_CERTIFICATES=1"),
            "SSL_CERT_FILE",
        ),
        ("gs://lake", ENDPOINT, "", "GOOGLE_BASE_URL"),
        ("gs://lake", "{}", "STORAGE_EMULATOR_HOST=127.0.0.1:1", "GOOGLE_BASE_URL"),
        ("az://lake", ENDPOINT, "AZURE_STORAGE_USE_EMULATOR=true", "ignore the endpoint"),
        ("az://lake", ENDPOINT, "AZURE_STORAGE_ACCOUNT=me", "AZURE_STORAGE_ACCOUNT_KEY"),
        ("az://lake", ENDPOINT, "AZURE_STORAGE_KEY=hunter2A", "AZURE_STORAGE_ACCOUNT_NAME"),
        (
            "abfss://lake@you.dfs.core.windows.net",
            r#"{"endpoint": "http://me.blob.localhost:1"}"#,
            "AZURE_STORAGE_KEY=hunter2A",
            "another account",
        ),
    ] {
        let problem = open(location, config, variables).await.unwrap_err();
        assert!(problem.contains(remedy), "{config} {variables}: {problem}");
    }
}

#[tokio::test]
async fn credentials_in_code_need_no_environment_and_fit_one_cloud() {
    let (account, secret) = (|| "me".to_owned(), || "hunter2A".to_owned());
    let aws = Credentials::Aws {
        access_key_id: account(),
        secret_access_key: secret(),
        session_token: None,
    };
    for (credentials, fits, other) in [
        (aws, "s3://lake", "az://lake"),
        (Credentials::AzureKey { account: account(), key: secret() }, "az://lake", "s3://lake"),
        (
            Credentials::AzureSas { account: account(), token: "sig=hunter2".into() },
            "az://lake",
            "s3://lake",
        ),
    ] {
        let config: StorageConfig = serde_json::from_str(ENDPOINT).unwrap();
        let config = StorageConfig { credentials: Some(credentials), ..config };
        assert!(!serde_json::to_string(&config).unwrap().contains("hunter2"));
        open_with(fits, config.clone(), "").await.unwrap();
        assert!(open_with(other, config, KEYS).await.unwrap_err().contains("another cloud"));
    }
}
