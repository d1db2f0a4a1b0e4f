//! The exit status of a load whose catalog fails.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::json;

use crate::lake::{Lake, fail};

/// Answers one statement as a Trino does that has no tables, and lets none be made.
fn answer(mut stream: &TcpStream) {
    let mut request = BufReader::new(stream);
    let head = (&mut request).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let length = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).max();
    let mut statement = String::new();
    request.take(length.unwrap_or(0)).read_to_string(&mut statement).unwrap();

    let error = match statement {
        _ if statement.starts_with("SHOW CREATE") => json!({ "errorName": "TABLE_NOT_FOUND" }),
        _ if statement.starts_with("CREATE") => json!({ "message": "Access Denied" }),
        _ => json!(null),
    };
    let body = json!({ "id": "query", "error": error });
    write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{body}").unwrap();
}

#[test]
fn a_committed_load_that_cannot_be_registered_exits_with_3() {
    let (lake, listener) = (Lake::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let flags =
        format!("--trino http://{} --table hive.shop.orders", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(|stream| answer(&stream.unwrap())));

    fail(lake.load("v\n1", &flags), 3, &["Access Denied", "lakeql register"]);
    assert_eq!(lake.rows("v"), ["1"]);
}

#[test]
fn glue_needs_a_name_of_two_parts_and_no_other_catalog() {
    for (flags, word) in [
        ("--glue", "DATABASE.NAME"),
        ("--glue --table hive.shop.orders", "DATABASE.NAME"),
        ("--glue --trino http://127.0.0.1:1 --table shop.orders", "--trino"),
    ] {
        Lake::new().refuse("v\n1", flags, 2, &[word]);
    }
}
