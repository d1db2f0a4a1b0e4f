//! The real S3 client against a server on loopback that fails as it is told to.

use std::collections::VecDeque;
use std::error::Error;
use std::sync::{Arc, Mutex};

use lakeql_storage::{Credentials, StorageConfig, StorageOperations};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::support::{MIB, open, step};

#[derive(Clone, Copy)]
enum Reply {
    Whole(u16, &'static str),
    /// Half of the body, and then the connection closes.
    Cut(&'static str),
    /// The connection closes with no reply.
    Dropped,
    /// No reply ever comes.
    Hangs,
    /// The headers of an object of this size.
    Size(usize),
}
use Reply::{Cut, Dropped, Hangs, Size, Whole};

const OK: Reply = Whole(200, "");
const ABSENT: Reply = Whole(404, "<Error><Code>NoSuchKey</Code></Error>");
const NO_UPLOAD: Reply = Whole(404, "<Error><Code>NoSuchUpload</Code></Error>");
const STARTED: &str =
    "<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>";
const COPIED: &str = "<CopyObjectResult><ETag>e</ETag></CopyObjectResult>";
const DELETED: &str = "<DeleteResult><Deleted><Key>from</Key></Deleted></DeleteResult>";
const LISTED: &str = "<ListBucketResult><Contents><Key>log/2</Key><Size>1</Size>\
                      <LastModified>2025-01-01T00:00:00Z</LastModified></Contents></ListBucketResult>";

#[derive(Default)]
struct Script {
    replies: VecDeque<Reply>,
    /// The first line of each request so far.
    requests: Vec<String>,
}

struct Server(Arc<Mutex<Script>>);

impl Server {
    /// A server that gives these replies in turn, and a store on it.
    async fn start(replies: &[Reply]) -> (Self, Arc<dyn StorageOperations>) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut config = StorageConfig::default();
        config.endpoint = Some(format!("http://{}", listener.local_addr().unwrap()));
        config.region = Some("us-east-1".into());
        config.credentials = Some(Credentials::Aws {
            access_key_id: "id".into(),
            secret_access_key: "secret".into(),
            session_token: Some("hunter2".into()),
        });
        let script = Script { replies: replies.iter().copied().collect(), requests: Vec::new() };
        let server = Self(Arc::new(Mutex::new(script)));
        let script = Arc::clone(&server.0);
        tokio::spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                tokio::spawn(answer(BufReader::new(connection), Arc::clone(&script)));
            }
        });
        (server, open(&config, "s3://lake").await)
    }

    /// The methods of the requests so far.
    fn methods(&self) -> String {
        let script = self.0.lock().unwrap();
        Vec::from_iter(script.requests.iter().filter_map(|line| line.split(' ').next())).join(" ")
    }
}

async fn answer(mut connection: BufReader<TcpStream>, script: Arc<Mutex<Script>>) {
    let mut head = String::new();
    while connection.read_line(&mut head).await.unwrap() > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    connection.read_exact(&mut vec![0; length.map_or(0, |it| it.parse().unwrap())]).await.unwrap();
    let reply = {
        let mut script = script.lock().unwrap();
        script.requests.extend(head.lines().next().map(str::to_owned));
        script.replies.pop_front().unwrap_or(Whole(400, "an unexpected request"))
    };
    let (status, length, body) = match reply {
        Whole(status, body) => (status, body.len(), body),
        Cut(body) => (200, body.len(), &body[..body.len() / 2]),
        Size(size) => (200, size, ""),
        Dropped => return,
        Hangs => std::future::pending().await,
    };
    let text = format!(
        "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {length}\r\netag: \"e\"\r\n\
         last-modified: Wed, 01 Jan 2025 00:00:00 GMT\r\n\r\n{body}"
    );
    connection.write_all(text.as_bytes()).await.unwrap();
}

#[tokio::test]
async fn a_move_outlasts_cut_and_lost_replies() {
    let replies = [Cut(COPIED), Dropped, Whole(200, COPIED), Cut(DELETED), Whole(200, DELETED)];
    let (server, storage) = Server::start(&replies).await;
    storage.move_all(&[step("from", "to")]).await.unwrap();
    assert_eq!(server.methods(), "PUT PUT PUT POST POST");
}

#[tokio::test]
async fn a_source_stays_if_its_copy_fails() {
    let failed = Whole(200, "<Error><Code>AccessDenied</Code></Error>");
    let (server, storage) = Server::start(&[failed, Size(4)]).await;
    assert!(!storage.move_all(&[step("from", "to")]).await.unwrap_err().is_not_found());
    assert_eq!(server.methods(), "PUT HEAD");
}

#[tokio::test]
async fn reads_and_listings_that_are_cut_are_repeated() {
    let replies = [Cut("rows"), Whole(200, "rows"), Cut(LISTED), Whole(200, LISTED)];
    let (server, storage) = Server::start(&replies).await;
    assert_eq!(storage.get("a").await.unwrap().unwrap(), "rows");
    let listing = storage.list_directory("log", Some("log/1")).await.unwrap();
    assert_eq!(listing.files[0].path, "log/2");
    assert!(server.0.lock().unwrap().requests[3].contains("start-after=log%2F1"));
}

/// The timeout comes from the process's environment, so this test runs itself in another.
#[tokio::test]
async fn a_create_that_times_out_is_repeated() {
    if std::env::var_os("AWS_TIMEOUT").is_none_or(|timeout| timeout != "1s") {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", "faults::a_create_that_times_out_is_repeated"]);
        let report = String::from_utf8(child.env("AWS_TIMEOUT", "1s").output().unwrap().stdout);
        return assert!(report.as_ref().unwrap().contains("1 passed"), "{report:?}");
    }
    let (_server, storage) = Server::start(&[Hangs, OK]).await;
    assert!(storage.create("log/1", "entry".into()).await.unwrap());
}

#[tokio::test]
async fn a_completion_whose_reply_is_lost_counts() {
    let replies = [Cut(STARTED), Whole(200, STARTED), OK, OK, Dropped, NO_UPLOAD, Size(9 * MIB)];
    let (server, storage) = Server::start(&replies).await;
    storage.stage("a", None, vec![0; 9 * MIB].into()).await.unwrap();
    assert_eq!(server.methods(), "POST POST PUT PUT POST POST HEAD");

    let replies = [Whole(200, STARTED), OK, OK, Dropped, NO_UPLOAD, Size(MIB)];
    let (server, storage) = Server::start(&replies).await;
    let from = storage.stage("from", Some("to"), vec![0; MIB].into()).await.unwrap();
    assert_eq!(storage.publish_all(&[step(from, "to")]).await.unwrap().lost, []);
    assert_eq!(server.methods(), "POST PUT PUT POST POST HEAD");
}

#[tokio::test]
async fn a_completion_that_is_refused_is_not_a_lost_file() {
    let refused = Whole(403, "<Error><Code>AccessDenied</Code></Error>");
    let (_server, storage) =
        Server::start(&[Whole(200, STARTED), OK, OK, refused, ABSENT, ABSENT]).await;
    let from = storage.stage("from", Some("to"), vec![0; MIB].into()).await.unwrap();
    let error = storage.publish_all(&[step(from, "to")]).await.unwrap_err();
    assert!(error.to_string().contains("AccessDenied"), "{error}");
}

#[tokio::test]
async fn a_best_effort_write_gets_one_try() {
    for reply in [Whole(429, ""), Whole(503, ""), Dropped, Hangs] {
        let (server, storage) = Server::start(&[reply, OK]).await;
        let error = storage.upload_once("hint", "1".into()).await.unwrap_err();
        assert!(error.is_transient(), "{error}");
        assert_eq!(server.methods(), "PUT");
    }
}

#[tokio::test]
async fn a_throttled_create_yields_to_the_file_that_is_there() {
    let (server, storage) = Server::start(&[Whole(429, ""), Size(1)]).await;
    assert!(!storage.create("entry", "1".into()).await.unwrap());
    assert_eq!(server.methods(), "PUT HEAD");

    let (server, storage) = Server::start(&[Whole(429, ""), ABSENT, Whole(429, ""), OK]).await;
    assert!(storage.create("entry", "1".into()).await.unwrap());
    assert_eq!(server.methods(), "PUT HEAD PUT PUT");
}

#[tokio::test]
async fn a_server_that_ignores_the_condition_is_found_out() {
    for (second_put, is_sound) in [(Whole(412, ""), true), (OK, false), (Whole(501, ""), false)] {
        let (server, storage) = Server::start(&[OK, second_put, Whole(200, DELETED)]).await;
        match storage.check_create_only("staging").await {
            Ok(()) => assert!(is_sound),
            Err(error) => assert!(!is_sound && error.to_string().contains("If-None-Match")),
        }
        assert_eq!(server.methods(), "PUT PUT POST");
    }
}

#[tokio::test]
async fn a_refusal_is_lasting_and_its_causes_hold_no_token() {
    let echo = "<Error><Code>ExpiredToken</Code><Token-0>hunter2</Token-0></Error>";
    for status in [400, 403] {
        let (_server, storage) = Server::start(&[Whole(status, echo)]).await;
        let error = storage.get("a").await.unwrap_err();
        assert!(!error.is_transient() && error.to_string().contains("ExpiredToken"), "{error}");
        for cause in std::iter::successors(Some(&error as &dyn Error), |it| (*it).source()) {
            assert!(!format!("{cause} {cause:?}").contains("hunter2"), "{cause:?}");
        }
    }
}

#[tokio::test]
async fn no_tls_provider_is_installed_for_the_process() {
    let (_server, storage) = Server::start(&[ABSENT]).await;
    assert_eq!(storage.get("a").await.unwrap(), None);
    assert!(rustls::crypto::CryptoProvider::get_default().is_none());
}
