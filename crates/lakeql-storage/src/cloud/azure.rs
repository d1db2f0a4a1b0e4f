use std::sync::Arc;

use object_store::azure::{AzureConfigKey as Setting, MicrosoftAzureBuilder};

use super::client::{OTHER_CLOUD, build, check_credential, client_options, retries};
use super::environment::{Environment, is_true};
use super::transport::Connector;
use crate::config::{Credentials, StorageConfig};
use crate::location::{Bucket, is_name};
use crate::object::storage::ObjectStorage;

const PUBLIC_DOMAIN: &str = "core.windows.net";
const EMULATOR_ACCOUNT: &str = "devstoreaccount1";
/// Any of these gives the client credentials, or says how to get them.
const CREDENTIAL_SETTINGS: [Setting; 6] = [
    Setting::AccessKey,
    Setting::SasKey,
    Setting::Token,
    Setting::ClientId,
    Setting::MsiEndpoint,
    Setting::CredentialType,
];
const CREDENTIAL_SWITCHES: [Setting; 3] =
    [Setting::UseEmulator, Setting::UseAzureCli, Setting::SkipSignature];

pub(super) async fn open(
    config: &StorageConfig,
    bucket: &Bucket<'_>,
    environment: &Environment,
) -> Result<ObjectStorage, String> {
    let mut settings = settings(environment);
    settings
        .extend(config.credentials.as_ref().map(given_settings).transpose()?.into_iter().flatten());
    let get = |wanted| {
        let last = settings.iter().rfind(|(setting, _)| *setting == wanted);
        last.map(|(_, value)| *value)
    };
    let is_on = |switch| get(switch).is_some_and(is_true);

    let endpoint = config.endpoint.as_deref().or(get(Setting::Endpoint));
    if endpoint.is_some() && is_on(Setting::UseEmulator) {
        return Err("the emulator setting would ignore the endpoint; give only one of them".into());
    }
    let has_credentials = CREDENTIAL_SETTINGS.into_iter().any(|setting| get(setting).is_some())
        || CREDENTIAL_SWITCHES.into_iter().any(is_on);
    if endpoint.is_some() && !has_credentials {
        return Err("no credentials: set AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_KEY".into());
    }
    check_credential("token", get(Setting::Token).map(str::to_owned))?;

    let named =
        get(Setting::AccountName).or(is_on(Setting::UseEmulator).then_some(EMULATOR_ACCOUNT));
    let (account, domain) = match bucket.host {
        Some(host) => split_host(host)?,
        None => (account_name(named)?, domain(environment)?),
    };
    let of_endpoint = endpoint.and_then(|url| split_host(url.split('/').nth(2)?).ok());
    // A private endpoint's host starts with `ACCOUNT.privatelink`.
    if of_endpoint.is_some_and(|(other, _)| other.split('.').next() != account.split('.').next()) {
        return Err(format!("the endpoint is for another account than {account:?}"));
    }
    let mut builder = MicrosoftAzureBuilder::new().with_client_options(client_options(endpoint)?);
    for (setting, value) in &settings {
        builder = builder.with_config(*setting, *value);
    }
    let endpoint = endpoint.map_or_else(|| format!("https://{account}.blob.{domain}"), Into::into);
    builder =
        builder.with_account(account).with_endpoint(endpoint).with_container_name(bucket.name);
    let store =
        build(|| builder.with_retry(retries()).with_http_connector(Connector).build()).await?;
    let url = format!("abfss://{}@{account}.dfs.{domain}", bucket.name);
    Ok(ObjectStorage::in_bucket(Arc::new(store), &url, bucket.base))
}

/// The client's settings, with later ones winning. The `az` command's names are accepted too.
fn settings(environment: &Environment) -> Vec<(Setting, &str)> {
    let aliases = [
        (Setting::AccountName, "AZURE_STORAGE_ACCOUNT"),
        (Setting::AccessKey, "AZURE_STORAGE_KEY"),
        (Setting::MsiEndpoint, "IDENTITY_ENDPOINT"),
    ];
    let connection = connection_string(environment).filter_map(|(key, value)| match key {
        "AccountName" => Some((Setting::AccountName, value)),
        "AccountKey" => Some((Setting::AccessKey, value)),
        "SharedAccessSignature" => Some((Setting::SasKey, value)),
        "BlobEndpoint" => Some((Setting::Endpoint, value)),
        "UseDevelopmentStorage" => Some((Setting::UseEmulator, value)),
        _ => None,
    });
    let aliased =
        aliases.into_iter().filter_map(|(to, name)| Some((to, environment.first(&[name])?)));
    connection.chain(aliased).chain(environment.settings("AZURE_")).collect()
}

/// Settings that make the client use these credentials, whatever the environment has.
fn given_settings(credentials: &Credentials) -> Result<[(Setting, &str); 4], &'static str> {
    let (account, secret, kind) = match credentials {
        Credentials::AzureKey { account, key } => {
            (account, (Setting::AccessKey, &**key), "access_key")
        }
        Credentials::AzureSas { account, token } => {
            (account, (Setting::SasKey, &**token), "sas_token")
        }
        _ => return Err(OTHER_CLOUD),
    };
    Ok([
        (Setting::AccountName, account),
        secret,
        (Setting::CredentialType, kind),
        (Setting::SkipSignature, "false"),
    ])
}

fn connection_string(environment: &Environment) -> impl Iterator<Item = (&str, &str)> {
    let text = environment.first(&["AZURE_STORAGE_CONNECTION_STRING"]).unwrap_or("");
    text.split(';').filter_map(|pair| pair.trim().split_once('='))
}

/// The account and the domain of a host.
fn split_host(host: &str) -> Result<(&str, &str), &'static str> {
    let parts = host.split_once(".dfs.").or(host.split_once(".blob."));
    parts.ok_or("the host must be like ACCOUNT.dfs.core.windows.net")
}

fn account_name(named: Option<&str>) -> Result<&str, &'static str> {
    let name = named.filter(|name| is_name(name));
    name.ok_or("set AZURE_STORAGE_ACCOUNT_NAME to the storage account's name")
}

/// The national clouds have domains of their own, which their connection strings name.
fn domain(environment: &Environment) -> Result<&str, &'static str> {
    match connection_string(environment).find(|(key, _)| *key == "EndpointSuffix") {
        None => Ok(PUBLIC_DOMAIN),
        Some((_, suffix)) if is_name(suffix) => Ok(suffix),
        Some(_) => Err("the connection string's EndpointSuffix must be like core.windows.net"),
    }
}
