//! A loopback HTTP server that gives one reply on each connection.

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

    pub(crate) fn start_with(tls: Option<Arc<ServerConfig>>, replies: Vec<Reply>) -> Self {
        let replies = Mutex::new(replies.into_iter());
        Self::answering(tls, move |_| replies.lock().unwrap().next().unwrap_or(Reply::Hangup))
    }

    /// Computes each reply from the request. `{url}` in a body becomes the server's own URL.
    pub(crate) fn answering(
        tls: Option<Arc<ServerConfig>>,
        answer: impl Fn(&str) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let mock = Self { url: url.clone(), requests: Arc::default() };
        let requests = mock.requests.clone();
        let answer = Arc::new(move |request: &str| {
            requests.lock().unwrap().push(request.to_owned());
            answer(request)
        });
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (tls, url, answer) = (tls.clone(), url.clone(), answer.clone());
                thread::spawn(move || match tls.map(ServerConnection::new) {
                    Some(tls) => serve(StreamOwned::new(tls.unwrap(), socket), &url, &*answer),
                    None => serve(socket, &url, &*answer),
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

fn serve(stream: impl Read + Write, url: &str, answer: &dyn Fn(&str) -> Reply) -> io::Result<()> {
    let (mut stream, mut request) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut request)? > "\r\n".len() {}
    let length =
        request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request)?;
    match answer(&request) {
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
