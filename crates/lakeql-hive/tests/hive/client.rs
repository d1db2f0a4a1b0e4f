//! The REST client against a mock server.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lakeql_hive::*;
use serde_json::{Value, json};

use crate::mock::{Mock, Reply};

fn page(mut fields: Value) -> Reply {
    fields["id"] = json!("query");
    Reply::Http("200 OK", fields.to_string())
}

fn queued() -> Reply {
    page(json!({"nextUri": "{url}/1"}))
}

fn finished() -> Reply {
    page(json!({}))
}

fn status(line: &'static str) -> Reply {
    Reply::Http(line, String::new())
}

fn config(mock: &Mock) -> TrinoConfig {
    TrinoConfig::new(&mock.url).unwrap()
}

async fn run(config: TrinoConfig) -> Result<Vec<Row>, StatementError> {
    TrinoClient::new(config).unwrap().execute("SELECT 'ü'").await
}

#[tokio::test]
async fn rows_come_from_every_page() {
    let first = page(json!({"nextUri": "{url}/2", "data": [[1, "a"]]}));
    let mock = Mock::start(vec![queued(), first, page(json!({"data": [[true, null]]}))]);
    let rows = run(TrinoConfig::new(&format!("{}/gateway/", mock.url)).unwrap()).await.unwrap();
    assert_eq!(rows, [[Some("1".into()), Some("a".into())], [Some("true".into()), None]]);
    assert_eq!(mock.calls(), ["POST /gateway/v1/statement", "GET /1", "GET /2"]);
    let post = &mock.requests()[0];
    assert!(post.contains("x-trino-user: lakeql\r\n") && post.ends_with("SELECT 'ü'"), "{post}");
}

#[tokio::test]
async fn an_error_after_rows_fails_the_statement() {
    let rows = page(json!({"nextUri": "{url}/1", "data": [[1]]}));
    let failure = page(json!({"error": {"errorName": "LATE", "message": "bad\u{1b}file"}}));
    let error = run(config(&Mock::start(vec![rows, failure]))).await.unwrap_err();
    assert_eq!(error.to_string(), "bad file (LATE)");
}

#[tokio::test]
async fn busy_gateways_and_broken_connections_are_retried() {
    let busy = ["429 Busy\r\nretry-after: 1", "502 Bad", "503 Bad", "504 Bad"].map(status);
    let [a, b, c, d] = busy;
    let mock = Mock::start(vec![a, b, queued(), c, Reply::Hangup, d, finished()]);
    let start = Instant::now();
    run(config(&mock)).await.unwrap();
    assert!(start.elapsed() >= Duration::from_secs(1));
    assert_eq!(mock.calls()[3..], ["GET /1"; 4]);
}

#[tokio::test]
async fn retries_run_out() {
    let mock = Mock::start(vec![status("503 Service Unavailable"); 3]);
    let error = run(config(&mock).with_retries(1)).await.unwrap_err();
    assert!(matches!(&error, StatementError::Unreachable { reason, .. } if reason.contains("503")));
    assert_eq!(mock.calls().len(), 2);
}

#[tokio::test]
async fn other_services_are_not_taken_for_trino() {
    let moved = status("302 Found\r\nlocation: /login");
    let bodies = ["<html>", "{}"].map(|body| Reply::Http("200 OK", body.into()));
    for reply in [moved, status("500 Error")].into_iter().chain(bodies) {
        let result = run(config(&Mock::start(vec![reply]))).await;
        assert!(matches!(result, Err(StatementError::Protocol { .. })), "{result:?}");
    }
}

#[tokio::test]
async fn a_silent_server_is_unreachable() {
    let mock = Mock::start(vec![Reply::Silence]);
    let result = run(config(&mock).with_request_timeout(Duration::from_millis(100))).await;
    assert!(matches!(result, Err(StatementError::Unreachable { .. })), "{result:?}");
}

#[tokio::test]
async fn a_statement_that_times_out_is_cancelled() {
    let mock = Mock::start(vec![queued(), Reply::Silence, status("204 No Content")]);
    let result = run(config(&mock).with_statement_timeout(Duration::from_secs(2))).await;
    assert!(matches!(result, Err(StatementError::TimedOut(_))), "{result:?}");
    assert_eq!(mock.calls()[1..], ["GET /1", "DELETE /1"]);
}

#[tokio::test]
async fn a_dropped_statement_is_cancelled() {
    let mock = Mock::start(vec![queued(), Reply::Silence, status("204 No Content")]);
    let wait_for = async |call: &str| {
        let start = Instant::now();
        while !mock.calls().iter().any(|seen| seen == call) {
            assert!(start.elapsed() < Duration::from_secs(20), "no {call}");
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    let statement = tokio::spawn(run(config(&mock)));
    wait_for("GET /1").await;
    statement.abort();
    wait_for("DELETE /1").await;
}

#[tokio::test]
async fn secrets_reach_the_server_and_nothing_else() {
    let encoded = "dTpodW50ZXIy";
    let echo = format!("hunter2 Basic {encoded}");
    let failure = page(json!({"error": {"errorName": "X", "message": echo}}));
    let echoes = ["401 No", "500 No", "503 No"].map(|status| Reply::Http(status, echo.clone()));
    for reply in echoes.into_iter().chain([failure]) {
        let mock = Mock::start(vec![reply]);
        let config = config(&mock).with_user("u").with_password("hunter2").with_retries(0);
        let client = TrinoClient::new(config).unwrap();
        let error = client.execute("SELECT 1").await.unwrap_err();
        let shown = format!("{error} {error:?} {client:?}");
        assert!(!shown.contains("hunter2") && !shown.contains(encoded), "{shown}");
        assert!(mock.requests()[0].contains(&format!("authorization: Basic {encoded}\r\n")));
    }
    for url in ["https://u:hunter2@localhost", "https://localhost?password=hunter2", "u:hunter2@x"]
    {
        let error = TrinoConfig::new(url).unwrap_err();
        assert!(!format!("{error} {error:?}").contains("hunter2"));
    }
}

#[tokio::test]
async fn a_token_stays_with_its_origin() {
    let backend = Mock::start(vec![finished()]);
    let gateway = Mock::start(vec![page(json!({"nextUri": backend.url}))]);
    run(config(&gateway).with_token("jwt")).await.unwrap();
    assert!(gateway.requests()[0].contains("authorization: Bearer jwt\r\n"));
    assert!(!gateway.requests()[0].contains("x-trino-user"));
    assert!(!backend.requests()[0].contains("jwt"));
}

#[tokio::test]
async fn tls_trusts_only_the_ca_file() {
    let generate = || rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let (own, other) = (generate(), generate());
    #[allow(deprecated, reason = "the provider that the client uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let key = own.signing_key.serialize_der().try_into().unwrap();
    let tls = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(|tls| {
            tls.with_no_client_auth().with_single_cert(vec![own.cert.der().clone()], key)
        });
    let mock = Mock::start_with(Some(Arc::new(tls.unwrap())), vec![finished(); 2]);
    let file = tempfile::NamedTempFile::new().unwrap();
    let trusting = |pem: String| {
        std::fs::write(&file, pem).unwrap();
        config(&mock).with_ca_file(file.path())
    };
    run(trusting(own.cert.pem())).await.unwrap();
    assert!(rustls::crypto::CryptoProvider::get_default().is_none());
    let error = run(trusting(other.cert.pem())).await.unwrap_err();
    assert!(error.to_string().contains("certificate"), "{error}");
    let unusable = TrinoClient::new(trusting("junk".into()));
    assert!(matches!(unusable, Err(TrinoConfigError::CaFile { .. })));
}
