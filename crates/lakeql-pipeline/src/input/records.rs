//! `Serialize` records as NDJSON, so that they are typed exactly as a file's are.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read};
use std::iter::Fuse;

use futures::executor::block_on;
use serde::Serialize;
use tokio::task::JoinHandle;

use crate::threads;
use crate::typed::write_json;

const BLOCK_BYTES: usize = 256 << 10;
/// A record's size shows only as it is serialized. This many after it are taken to be alike.
const ALIKE: usize = 30;

/// Serializes the first block itself, and later ones ahead of time on other threads.
pub(super) struct Ndjson<I> {
    records: Fuse<I>,
    threads: usize,
    ahead: VecDeque<JoinHandle<io::Result<Vec<u8>>>>,
    current: Cursor<Vec<u8>>,
}

/// One record's line, and the records that follow it.
type Run<R> = (Vec<u8>, Vec<R>);

impl<I: Iterator<Item: Serialize + Send + 'static>> Ndjson<I> {
    pub(super) fn new(records: I, threads: usize) -> Self {
        Self {
            records: records.fuse(),
            threads,
            ahead: VecDeque::new(),
            current: Cursor::default(),
        }
    }

    fn next_lines(&mut self) -> io::Result<Vec<u8>> {
        if self.current.get_ref().is_empty() {
            return lines(self.take_block()?);
        }
        while self.ahead.len() <= self.threads {
            let block = self.take_block()?;
            if block.is_empty() {
                break;
            }
            self.ahead.push_back(threads::spawn(|| lines(block)).map_err(io::Error::other)?);
        }
        self.ahead.pop_front().map_or(Ok(Vec::new()), |lines| block_on(lines)?)
    }

    fn take_block(&mut self) -> io::Result<Vec<Run<I::Item>>> {
        let (mut block, mut room) = (Vec::new(), BLOCK_BYTES);
        while room > 0
            && let Some(first) = self.records.next()
        {
            let mut line = Vec::new();
            write_line(&first, &mut line)?;
            let rest = Vec::from_iter(self.records.by_ref().take(ALIKE.min(room / line.len())));
            room = room.saturating_sub(line.len() * (1 + rest.len()));
            block.push((line, rest));
        }
        Ok(block)
    }
}

impl<I: Iterator<Item: Serialize + Send + 'static>> Read for Ndjson<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            self.current = Cursor::new(self.next_lines()?);
        }
        self.current.read(buffer)
    }
}

fn lines(block: Vec<Run<impl Serialize>>) -> io::Result<Vec<u8>> {
    let expected: usize = block.iter().map(|(line, rest)| line.len() * (1 + rest.len())).sum();
    let mut lines = Vec::with_capacity(expected + expected / 8);
    for (line, rest) in block {
        lines.extend(line);
        rest.iter().try_for_each(|record| write_line(record, &mut lines))?;
    }
    Ok(lines)
}

pub(super) fn write_line(record: &impl Serialize, lines: &mut Vec<u8>) -> io::Result<()> {
    let start = lines.len();
    write_json(record, lines)?;
    if lines[start] != b'{' {
        return Err(io::Error::other("a record must be a struct or a map"));
    }
    lines.push(b'\n');
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn records_that_grow_are_not_taken_far_ahead() {
        const SHORT: usize = 20_000;
        let taken = Arc::new(AtomicUsize::new(0));
        let counter = taken.clone();
        let records = (0..SHORT + 200).map(move |id| {
            counter.fetch_add(1, Relaxed);
            json!({"id": id, "text": "x".repeat(if id < SHORT { 1 } else { 100_000 })})
        });

        let mut count = 0;
        for line in BufReader::new(Ndjson::new(records, 2)).lines() {
            assert_eq!(serde_json::from_str::<Value>(&line.unwrap()).unwrap()["id"], count);
            assert!(taken.load(Relaxed) <= count.max(SHORT) + 2 * ALIKE);
            count += 1;
        }
        assert_eq!(count, SHORT + 200);
    }
}
