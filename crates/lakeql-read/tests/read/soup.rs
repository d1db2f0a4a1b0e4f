//! Texts made of the pieces that the parsers treat specially. None may make the reader panic, and each
//! gives one table at every chunk size, or is refused at every size.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::{open_with, options, table};

const CSV: &[&str] = &[
    ",",
    ",",
    ";",
    "\t",
    " ",
    "\n",
    "\n",
    "\r",
    "\"",
    "\\",
    "\\N",
    "\\n",
    "#",
    "# ",
    "#Fields: a b\n",
    "\u{feff}",
    "a",
    "b",
    "é",
    "1",
    "1.234",
    "1,5",
    "234",
    ".",
    "-",
    "e9",
    "31/12/2025",
    "03/04/2025",
    "Dec",
    "1:02",
    "PM",
    "0000-00-00",
    "infinity",
    "987654321.12345678",
];
const JSON: &[&str] = &[
    "{",
    "}",
    "[",
    "]",
    ",",
    "\n",
    "\"",
    "null",
    "1",
    "{\"a\":",
    "\"a\":",
    "{\"a\":1}",
    "{\"a\":1}",
    "{\"data\":[",
    "],\"next\":1}",
    "]}",
    "{\"columns\":[\"a\"],\"data\":[[1]",
    "\"\\ud83d\"",
    "\"total\":0",
    "\"31.12.2025\"",
];

fn soup(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    vec(select(pieces), 0..14).prop_map(|pieces| pieces.concat())
}

proptest! {
    #[test]
    fn csv(
        header in select(&["", "a\n", "a,b\n", "a;b\n", "a\tb\n"][..]),
        text in soup(CSV),
        escapes: Option<bool>,
        has_header: Option<bool>,
        has_comments: bool,
    ) {
        let options = options(|o| {
            (o.backslash_escapes, o.header) = (escapes, has_header);
            o.comment = has_comments.then(|| "#".into());
        });
        table(open_with("a.csv", format!("{header}{text}"), options));
    }

    #[test]
    fn json(text in soup(JSON), records in select(&[None, Some("a"), Some("data")][..])) {
        table(open_with("a.json", text, options(|o| o.records = records.map(Into::into))));
    }
}
