//! Signals that must not end a load, and loads that one signal cannot end.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use crate::lake::{BINARY, Lake, succeed};

fn send(signal: &str, child: &Child) {
    let mut kill = Command::new("sh");
    kill.args(["-c", &format!("kill -{signal} {}", child.id())]);
    succeed(kill);
}

/// A load of standard input, started by a shell that has first run `prelude`.
fn load_after(lake: &Lake, prelude: &str) -> Child {
    let script = format!(r#"{prelude} && exec "$0" write - --to table --strategy append"#);
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, BINARY]).current_dir(lake.path(""));
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn a_hangup_that_is_ignored_stays_ignored() {
    let lake = Lake::new();
    let mut child = load_after(&lake, "trap '' HUP");
    // More than a pipe holds, so the load is running once this is written.
    let rows = "{\"v\":1}\n".repeat(50_000);
    child.stdin.as_mut().unwrap().write_all(rows.as_bytes()).unwrap();
    send("HUP", &child);
    assert!(child.wait_with_output().unwrap().status.success());
    assert_eq!(lake.paths().len(), 1);
}

#[test]
fn a_file_size_limit_is_an_error() {
    let lake = Lake::new();
    let mut child = load_after(&lake, "ulimit -f 0");
    child.stdin.as_mut().unwrap().write_all(b"{\"v\":1}\n").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains("too large"), "{output:?}");
    assert!(lake.paths().is_empty());
}

#[cfg(feature = "s3")]
#[test]
fn a_second_signal_stops_a_load_whose_request_hangs() {
    use std::time::{Duration, Instant};

    let (lake, server) = (Lake::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    lake.file("in.csv", "v\n1\n");
    let endpoint = format!("--endpoint http://{} --region us-east-1", server.local_addr().unwrap());
    let mut load =
        lake.command(&format!("write in.csv --to s3://lake --strategy append {endpoint}"));
    load.env_clear().envs([("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "secret")]);
    let child = load.stderr(Stdio::piped()).spawn().unwrap();
    let _unanswered = server.accept().unwrap();

    let start = Instant::now();
    send("INT", &child);
    send("TERM", &child);
    let output = child.wait_with_output().unwrap();
    assert!(matches!(output.status.code(), Some(1 | 3)), "{output:?}");
    assert!(start.elapsed() < Duration::from_secs(30));
}

#[test]
fn an_open_stream_is_committed_at_intervals_and_at_a_signal() {
    use std::io::{BufRead, BufReader};

    let lake = Lake::new();
    lake.file("job.json", r#"{"commitEvery": "50ms", "strategy": "append", "to": "table"}"#);
    let mut load = lake.command("write - --config job.json --json");
    let mut child = load.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut producer = child.stdin.take().unwrap();
    let mut reports = BufReader::new(child.stdout.take().unwrap()).lines();
    for record in ["{\"v\":1}\n", "{\"v\":2,\"late\":\"x\"}\n"] {
        producer.write_all(record.as_bytes()).unwrap();
        assert!(reports.next().unwrap().unwrap().contains("\"records_written\":1"));
    }
    producer.write_all(b"{\"v\":3}\n{\"v\":4").unwrap();
    send("TERM", &child);
    assert!(child.wait().unwrap().success());
    assert_eq!(reports.count(), 1);
    assert_eq!(lake.rows("v"), ["1", "2", "3"]);
}
