use std::io;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};

use crate::file::{Content, Move};
use crate::operations::StorageOperations;

pub(super) const MIB: usize = 1 << 20;

pub(super) fn step(from: impl Into<String>, to: impl Into<String>) -> Move {
    Move { from: from.into(), to: to.into() }
}

pub(super) async fn paths(storage: &dyn StorageOperations, prefix: &str) -> Vec<String> {
    storage.list(prefix).await.unwrap().into_iter().map(|file| file.path).collect()
}

/// Writes files that hold their own paths.
pub(super) async fn fill(storage: &dyn StorageOperations, paths: &[impl AsRef<str>]) {
    for path in paths.iter().map(AsRef::as_ref) {
        storage.upload(path, path.to_owned().into()).await.unwrap();
    }
}

pub(super) fn pattern(length: usize) -> Bytes {
    let mut bytes = Vec::from_iter(0..251).repeat(length / 251 + 1);
    bytes.truncate(length);
    bytes.into()
}

pub(super) fn streamed(pieces: BoxStream<'static, io::Result<Bytes>>) -> Content {
    Content::Stream { pieces, buffer_bytes: 32 * MIB }
}

pub(super) fn pieces(content: &[u8]) -> BoxStream<'static, io::Result<Bytes>> {
    let pieces: Vec<_> = content.chunks(3 * MIB + 1).map(Bytes::copy_from_slice).collect();
    stream::iter(pieces).map(Ok).boxed()
}
