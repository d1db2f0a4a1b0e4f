//! A loopback HTTP server that gives canned replies in order, one for each connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::{ServerConfig, ServerConnection, StreamOwned};

#[derive(Clone)]
pub(crate) enum Reply {
    /// What follows `HTTP/1.1` (a status, and perhaps headers), and a body.
    Http(&'static str, String),
    /// Keeps the connection open and says nothing.
    Silence,
    Hangup,
}

pub(crate) struct Mock {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    pub(crate) fn start(replies: Vec<Reply>) -> Self {
        Self::start_with(None, replies)
    }

    /// `{url}` in a body becomes the server's own URL.
    pub(crate) fn start_with(tls: Option<Arc<ServerConfig>>, replies: Vec<Reply>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let mock = Self { url: url.clone(), requests: Arc::default() };
        let requests = mock.requests.clone();
        thread::spawn(move || {
            for reply in replies {
                let (socket, _) = listener.accept().unwrap();
                let (tls, url, requests) = (tls.clone(), url.clone(), requests.clone());
                thread::spawn(move || match tls.map(ServerConnection::new) {
                    Some(tls) => {
                        serve(StreamOwned::new(tls.unwrap(), socket), reply, &url, &requests)
                    }
                    None => serve(socket, reply, &url, &requests),
                });
            }
        });
        mock
    }

    /// Each request so far, whole.
    pub(crate) fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    /// The method and path of each request so far.
    pub(crate) fn calls(&self) -> Vec<String> {
        self.requests().iter().map(|text| text.split(" HTTP/").next().unwrap().into()).collect()
    }
}

fn serve(
    stream: impl Read + Write,
    reply: Reply,
    url: &str,
    requests: &Mutex<Vec<String>>,
) -> io::Result<()> {
    let (mut stream, mut request) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut request)? > "\r\n".len() {}
    let length =
        request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request)?;
    requests.lock().unwrap().push(request);
    match reply {
        Reply::Http(status, body) => {
            let body = body.replace("{url}", url);
            let head =
                format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}", body.len());
            write!(stream.get_mut(), "{head}\r\n\r\n{body}")?;
            stream.get_mut().flush()
        }
        Reply::Silence => stream.read_to_end(&mut Vec::new()).map(drop),
        Reply::Hangup => Ok(()),
    }
}
