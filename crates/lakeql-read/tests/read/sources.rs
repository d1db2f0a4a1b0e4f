use std::fs::{self, File};
use std::io::{Cursor, Write};

use lakeql_read::{Format, ReadError, Source, may_hold_data};

use crate::{assert_refused, chunks_of, file, open, open_all, table};

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn zstd(text: &str) -> Vec<u8> {
    zstd::encode_all(text.as_bytes(), 1).unwrap()
}

#[test]
fn every_member_is_read_and_a_cut_one_is_an_error() {
    for (name, pack) in [("a.NDJSON.gz", gzip as fn(&str) -> _), ("a.jsonl.zst", zstd)] {
        let (first, second) = (pack("{\"id\":1}\n"), pack("{\"id\":2}\n"));
        let joined = [&first[..], &second].concat();
        assert_eq!(table(open(name, &joined)), "id:bigint / 1 / 2");
        for length in first.len() + 1..joined.len() {
            assert_refused(open(name, &joined[..length]), &[name]);
        }
    }
}

#[test]
fn a_stream_shows_its_format_by_its_first_bytes() {
    let utf16 = "\u{feff}{\"id\":1}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let skippable = [&b"\x50\x2a\x4d\x18\0\0\0\0"[..], &zstd("id\n1")].concat();
    for bytes in [b"id\n1\n".to_vec(), b" [{\"id\":1}]".to_vec(), gzip("id\n1"), skippable, utf16] {
        assert_eq!(table(open_all(vec![Source::stream("-", Cursor::new(bytes))])), "id:bigint / 1");
    }
}

#[test]
fn other_formats_are_named() {
    assert_refused(open("a.csv", r#"{"a":1,"b":2}"#), &["looks like JSON"]);
    assert_refused(open("a.xml", "<a/>"), &["Format(None)"]);
    assert_refused(open("a.parquet", "PAR1"), &["a.parquet", "cut short"]);
}

#[test]
fn files_share_one_schema_by_name() {
    let sources = vec![
        file("empty.csv", ""),
        file("a.csv", "id,n\n1,2\n"),
        file("b.tsv", "N\tID\n2.5\t2\n"),
        file("c.json", r#"{"id":3,"new":true}"#),
    ];
    assert_eq!(
        table(open_all(sources)),
        "id:bigint n:double new:boolean / 1|2.0|∅ / 2|2.5|∅ / 3|∅|true"
    );
}

#[test]
fn directory_keys_become_columns() {
    let under = |year: Option<&str>| {
        file("a.csv", "id\n1\n").with_keys(vec![("year".into(), year.map(str::to_owned))])
    };
    let sources = vec![under(None), under(Some("2025"))];
    assert_eq!(table(open_all(sources)), "id:bigint year:bigint / 1|∅ / 1|2025");
}

#[test]
fn a_file_that_changes_is_refused() {
    let directory = tempfile::tempdir().unwrap();
    let (path, other) = (directory.path().join("a.csv"), directory.path().join("b.csv"));
    let text = format!("id\n{}", "20999\n".repeat(50_000));
    let append = || File::options().append(true).open(&path).unwrap().write_all(b"1\n").unwrap();
    let cut = || File::options().write(true).open(&path).unwrap().set_len(200_000).unwrap();
    let replace = || fs::write(&other, &text).and_then(|()| fs::rename(&other, &path)).unwrap();
    for change in [&append as &dyn Fn(), &cut, &replace] {
        fs::write(&path, &text).unwrap();
        let reader = open_all(vec![Source::file(&path)]).unwrap();
        change();
        assert!(matches!(reader.read_all(), Err(ReadError::Changed { .. })));
    }

    let scan = open_all(vec![Source::file(&path)]).unwrap().scan();
    scan.next_chunk(chunks_of(1000)).unwrap().next_batch().unwrap();
    cut();
    let error = scan.next_chunk(chunks_of(1 << 20)).unwrap().next_batch().unwrap_err();
    assert!(matches!(error, ReadError::Changed { .. }), "{error}");
}

#[test]
fn only_the_kept_columns_are_read() {
    let keys = vec![("year".into(), Some("2025".into())), ("Day".into(), Some("1".into()))];
    let sources =
        vec![file("a.csv", "a,B\nx,1\n").with_keys(keys), file("b.json", r#"{"B":2,"c":3}"#)];
    let mut reader = open_all(sources).unwrap();
    reader.keep_columns(&["b".into(), "day".into()]);
    assert_eq!(table(Ok(reader)), "B:bigint Day:bigint / 1|1 / 2|∅");
}

#[test]
fn a_name_shows_its_format_through_rotation_and_compression() {
    for name in [
        "app.json.1",
        "logs/app.JSON.2.gz",
        "app.json-20250320.xz",
        "app.2025-03-20.json",
        "a.json.zip",
    ] {
        assert_eq!(Format::of_file(name), Some(Format::Json), "{name}");
    }
    for name in ["json", "a.json/b", ".a.json.crc", "a.json.tmp"] {
        assert_eq!(Format::of_file(name), None, "{name}");
    }
    assert!(["README.txt", "a.csv.md5", "LICENSE"].iter().all(|name| !may_hold_data(name)));
    assert!(["license.csv", "a.xlsx", "000000_0"].iter().all(|name| may_hold_data(name)));
}

#[cfg(feature = "zip")]
#[test]
fn every_data_file_of_a_zip_archive_is_read() {
    fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, content) in files {
            archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
            archive.write_all(content).unwrap();
        }
        archive.finish().unwrap().into_inner()
    }
    let packed = gzip("{\"id\":2}");
    let mut bytes = zip(&[
        ("d/a.csv", b"id\n1\n"),
        ("README.md", b"x"),
        ("__MACOSX/._a.csv", b"x"),
        ("b.json.gz", &packed),
    ]);
    assert_eq!(table(open("a.zip", &bytes)), "id:bigint / 1 / 2");
    assert_eq!(
        table(open_all(vec![Source::stream("-", Cursor::new(bytes.clone()))])),
        "id:bigint / 1 / 2"
    );
    assert_refused(open("a.zip", &bytes[..bytes.len() - 30]), &["a.zip"]);
    let digit = bytes.windows(4).position(|window| window == b"id\n1").unwrap() + 3;
    bytes[digit] = b'7';
    assert_refused(open("a.zip", bytes), &["a.zip", "checksum"]);
    assert_refused(open("a.zip", zip(&[("a.csv", b"id\n1"), ("notes.txt", b"x")])), &["notes.txt"]);
    assert_refused(open("a.xlsx", zip(&[("[Content_Types].xml", b"")])), &["spreadsheet"]);
}

#[cfg(all(feature = "bzip2", feature = "xz"))]
#[test]
fn bzip2_and_xz_are_read_to_their_end() {
    let unhex = |hex: &str| -> Vec<u8> {
        (0..hex.len())
            .step_by(2)
            .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap())
            .collect()
    };
    // Each is the line {"id":1}.
    let bzip2 = "425a683931415926535951993af8000003d9800010100020100420000a200022031a8430\
        20646643c5dc914e142414664ebe00";
    let xz = "fd377a585a000004e6d6b4460200210116000000742fe5a30100087b226964223a317d0a\
        00000000c1b80395c641c3ae000121096c18c5d51fb6f37d010000000004595a";
    for (name, once) in [("a.jsonl.bz2", unhex(bzip2)), ("a.jsonl.xz", unhex(xz))] {
        let twice = once.repeat(2);
        assert_eq!(table(open(name, &twice)), "id:bigint / 1 / 1");
        for length in once.len() + 1..twice.len() {
            assert_refused(open(name, &twice[..length]), &[name]);
        }
    }
}

#[test]
fn a_file_that_is_cut_short_is_called_so() {
    let packed = gzip("id,name\n1,x\n2,y\n");
    assert_refused(open("a.csv.gz", &packed[..packed.len() - 10]), &["cut short", "again"]);
    assert_refused(open("a.csv", "id,name,note\n1,x,y\n2,z"), &["line 3", "cut short", "again"]);
    assert_refused(open("a.csv", "id,name,note\n1,x,y\n2,z\n"), &["line 3", "has 2 fields"]);
}
