use std::fmt;

use serde::{Deserialize, Serialize};

/// Which credentials an S3 location uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum StorageType {
    /// The `AWS_*` variables, then a profile, then the role of the container or the instance.
    S3,
    /// `MINIO_ACCESS_KEY_ID` and `MINIO_SECRET_ACCESS_KEY`. It needs an endpoint.
    Minio,
}

/// Where a store is and how to reach it. Unless credentials are given here, they come from the
/// environment.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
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
    /// Credentials to use in place of the environment's. They are never read from a file or
    /// written to one.
    #[serde(skip)]
    pub credentials: Option<Credentials>,
}

/// Fixed credentials, given in code. Their `Debug` form hides them.
///
/// For credentials that must be renewed, build a client and give it to
/// [`ObjectStorage::new`](crate::ObjectStorage::new).
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Credentials {
    /// An access key for S3, or a server like it.
    Aws {
        /// The key's id.
        access_key_id: String,
        /// Its secret.
        secret_access_key: String,
        /// The token that comes with a temporary key.
        session_token: Option<String>,
    },
    /// The key of an Azure storage account.
    AzureKey {
        /// The account's name.
        account: String,
        /// The key, in Base64.
        key: String,
    },
    /// A shared access signature for Azure.
    AzureSas {
        /// The account's name.
        account: String,
        /// The signature, as a query string.
        token: String,
    },
    /// A service account of Google Cloud.
    GoogleServiceAccount {
        /// The JSON text of its key file.
        key: String,
    },
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}
