use serde::{Deserialize, Serialize};

/// Which credentials an S3 location uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StorageType {
    /// The `AWS_*` variables, then a profile, then the role of the container or the instance.
    S3,
    /// `MINIO_ACCESS_KEY_ID` and `MINIO_SECRET_ACCESS_KEY`. It needs an endpoint.
    Minio,
}

/// Where a store is and how to reach it. Credentials come from the environment.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct StorageConfig {
    /// Spelled `type` in a file. The default is [`StorageType::S3`].
    #[serde(rename = "type")]
    pub kind: Option<StorageType>,
    /// The S3 bucket to use when no location is given.
    pub bucket: Option<String>,
    /// The root's prefix within `bucket`.
    #[serde(alias = "base_path")]
    pub base_path: Option<String>,
    /// The S3 region. The default comes from the environment or the profile, or is `us-east-1`.
    pub region: Option<String>,
    /// The `http://` or `https://` URL of an S3 or Azure server other than the provider's own.
    pub endpoint: Option<String>,
}
