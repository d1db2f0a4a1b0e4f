//! Open streams give each whole record as soon as it has arrived.

use std::collections::VecDeque;
use std::io::{self, Read};

use arrow_select::concat::concat_batches;
use lakeql_read::arrow_array::RecordBatch;
use lakeql_read::{Format, LiveStream, Piece, ReadOptions, Reader, Source};

/// Gives its parts one read at a time. An open one then fails, where a pipe would wait.
struct Producer {
    parts: VecDeque<VecDeque<u8>>,
    is_open: bool,
}

impl Read for Producer {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.parts.pop_front_if(|part| part.is_empty());
        match self.parts.front_mut() {
            Some(part) => part.read(buffer),
            None if self.is_open => Err(io::Error::other("it would wait")),
            None => Ok(0),
        }
    }
}

fn table(source: Source, options: &ReadOptions) -> RecordBatch {
    let batches = Reader::open(vec![source], options.clone()).unwrap().read_all().unwrap();
    concat_batches(batches[0].schema_ref(), &batches).unwrap()
}

fn live(text: &[u8], step: usize, is_open: bool, options: &ReadOptions) -> RecordBatch {
    let parts = text.chunks(step).map(|part| part.to_vec().into()).collect();
    let stream = LiveStream::open(Source::stream("pipe", Producer { parts, is_open }), options);
    let pieces = stream
        .unwrap_or_else(|error| panic!("{} by {step}: {error}", text.escape_ascii()))
        .map_while(|piece| match piece {
            Ok(Piece::Text(piece)) => Some(piece),
            other => {
                assert!(is_open, "{other:?}");
                None
            }
        });
    table(Source::pieces(pieces.collect()), options)
}

#[test]
fn no_record_waits_and_none_is_cut_however_the_bytes_arrive() {
    let with = |change: fn(&mut ReadOptions)| {
        let mut options = ReadOptions::default();
        change(&mut options);
        options
    };
    let cases: [(&[u8], &[u8], ReadOptions); 11] = [
        (b"{\"a\":1}\n{\"a\":2,\"b\":\"}\\n{\"}\n", b"", with(|_| {})),
        (b"{\"a\":1}", b"", with(|_| {})),
        (
            b"{\n \"a\": [\n{\"b\":1}\n]\n}\n{\n \"a\": []\n}\n",
            b"",
            with(|own| own.format = Some(Format::Ndjson)),
        ),
        (b"[\n{\"a\":1},\n{\"a\":2}", b"]", with(|_| {})),
        (
            b"{\"n\":1,\"data\":[{\"a\":1},{\"a\":2}",
            b"]}",
            with(|own| own.records = Some("data".into())),
        ),
        (b"a;b\n1;\"x\ny\"\n2;\"\"\"\"\n", b"", with(|_| {})),
        (b"\xef\xbb\xbfa\r\n1\r\n2\r\n", b"", with(|_| {})),
        (b"sep=|\na|b\n1|2\n", b"", with(|_| {})),
        (b"1,2\n", b"", with(|own| own.header = Some(false))),
        (
            b"a\tb\n1\tx\\\ny\n",
            b"",
            with(|own| (own.format, own.backslash_escapes) = (Some(Format::Tsv), Some(true))),
        ),
        (b"a,b\n1,\xe9\n", b"", with(|own| own.encoding = Some("latin1".into()))),
    ];
    for (records, end, options) in cases {
        let whole = [records, end].concat();
        let expected = table(Source::bytes("pipe", whole.clone()), &options);
        for step in 1..=whole.len() {
            let case = format!("{:?} by {step}", String::from_utf8_lossy(&whole));
            assert_eq!(live(records, step, true, &options), expected, "{case}");
            assert_eq!(live(&whole, step, false, &options), expected, "{case}");
        }
    }
}
