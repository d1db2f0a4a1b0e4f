//! AWS Signature Version 4, for a POST with no query string.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::Url;
use sha2::{Digest, Sha256};

use super::config::AwsKeys;

const ALGORITHM: &str = "AWS4-HMAC-SHA256";

pub(super) struct Request<'a> {
    pub(super) url: &'a Url,
    pub(super) region: &'a str,
    pub(super) operation: &'a str,
    pub(super) body: &'a str,
}

/// Every header of the request, with the signature among them.
pub(super) fn headers(
    request: &Request<'_>,
    keys: &AwsKeys,
    now: DateTime<Utc>,
) -> BTreeMap<&'static str, String> {
    let time = now.format("%Y%m%dT%H%M%SZ").to_string();
    let mut headers = BTreeMap::from([
        ("content-type", "application/x-amz-json-1.1".to_owned()),
        ("host", request.url.authority().to_owned()),
        ("x-amz-date", time.clone()),
        ("x-amz-target", format!("AWSGlue.{}", request.operation)),
    ]);
    headers.extend(keys.session_token.clone().map(|token| ("x-amz-security-token", token)));

    let names = headers.keys().copied().collect::<Vec<_>>().join(";");
    let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
    let (path, payload) = (request.url.path(), hex(&Sha256::digest(request.body)));
    let canonical = format!("POST\n{path}\n\n{lines}\n{names}\n{payload}");

    let scope = format!("{}/{}/glue/aws4_request", now.format("%Y%m%d"), request.region);
    let text = format!("{ALGORITHM}\n{time}\n{scope}\n{}", hex(&Sha256::digest(canonical)));
    let secret = format!("AWS4{}", keys.secret_key).into_bytes();
    let signature = hex(&scope.split('/').chain([text.as_str()]).fold(secret, hmac));
    let credential = format!("Credential={}/{scope}", keys.key_id);
    let authorization =
        format!("{ALGORITHM} {credential}, SignedHeaders={names}, Signature={signature}");
    headers.insert("authorization", authorization);
    headers
}

fn hmac(key: Vec<u8>, text: &str) -> Vec<u8> {
    let mac = Hmac::<Sha256>::new_from_slice(&key).expect("HMAC takes a key of any length");
    mac.chain_update(text).finalize().into_bytes().to_vec()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_is_that_of_botocore() {
        let url = "http://127.0.0.1:5000".parse().unwrap();
        let request = Request { url: &url, region: "eu-west-1", operation: "GetTable", body: "{}" };
        let keys = AwsKeys {
            key_id: "id".into(),
            secret_key: "key".into(),
            session_token: Some("t".into()),
        };
        let headers = headers(&request, &keys, "2025-03-20T14:30:45Z".parse().unwrap());
        assert_eq!(
            headers["authorization"],
            "AWS4-HMAC-SHA256 Credential=id/20250320/eu-west-1/glue/aws4_request, \
             SignedHeaders=content-type;host;x-amz-date;x-amz-security-token;x-amz-target, \
             Signature=5d9d8812de5e225f615c7710cd3d5213deca81a033351c26ae73147875cf806a"
        );
    }
}
