use std::io;
use std::pin::pin;

use bytes::Bytes;
use futures::channel::oneshot;
use futures::future::{Either, select, try_join_all};
use futures::{StreamExt, stream};

use super::support::{MIB, fill, paths, pattern, pieces, step, streamed};
use crate::operations::StorageOperations;

const AWKWARD: &[&str] = &[
    "k=a%2Fb",
    "k=100%25",
    "k=a b",
    "k=a+b",
    "k=München",
    "k=東京",
    "k=a&b<c>",
    "k=#?~;'",
    "k=.x",
];

pub(super) async fn staged_files_come_back(storage: &dyn StorageOperations) {
    for (path, destination, length) in
        [("staged/deep/a", None, 4), ("staged/b", Some("staged/b"), 2 * MIB)]
    {
        let staged = storage.stage(path, destination, pattern(length).into()).await.unwrap();
        assert_eq!(staged, path);
        storage.seal(&[staged]).await.unwrap();
        assert!(storage.get(path).await.unwrap() == Some(pattern(length)), "{path}");
    }
    assert_eq!(paths(storage, "staged").await, ["staged/b", "staged/deep/a"]);
}

pub(super) async fn one_creator_wins(storage: &dyn StorageOperations) {
    let attempts = (0..8).map(|writer| storage.create("create/1", vec![writer].into()));
    let won = try_join_all(attempts).await.unwrap();
    let winner = storage.get("create/1").await.unwrap().unwrap()[0];
    assert_eq!(won, Vec::from_iter((0..8).map(|writer| writer == winner)));
    storage.check_create_only("create").await.unwrap();
    storage.upload_once("create/1", "replaced".into()).await.unwrap();
    assert_eq!(storage.get("create/1").await.unwrap().unwrap(), "replaced");
    assert_eq!(paths(storage, "create").await, ["create/1"]);
}

pub(super) async fn names_are_literal(storage: &dyn StorageOperations) {
    for name in AWKWARD {
        let moves = [step(format!("names/from/{name}"), format!("names/to/{name}/{name}"))];
        fill(storage, &[&moves[0].from]).await;
        storage.move_all(&moves).await.unwrap();
        assert_eq!(paths(storage, "names").await, [&*moves[0].to]);
        assert_eq!(paths(storage, &format!("names/to/{name}")).await, [&*moves[0].to]);
        assert_eq!(storage.get(&moves[0].to).await.unwrap().unwrap(), moves[0].from);
        storage.delete_all(&[moves[0].to.clone()]).await.unwrap();
    }
    assert_eq!(storage.list("names").await.unwrap(), []);
}

pub(super) async fn bad_paths_are_refused(storage: &dyn StorageOperations) {
    let before = paths(storage, "").await;
    for path in ["", "/", ".", "/bad", "bad/", "bad//a", "bad/../a", "bad/./a", "bad\n", "bad\0"] {
        assert!(storage.upload(path, Bytes::new()).await.is_err(), "{path:?}");
        assert!(storage.create(path, Bytes::new()).await.is_err(), "{path:?}");
        assert!(storage.get(path).await.is_err(), "{path:?}");
        assert!(storage.move_all(&[step("top", path)]).await.is_err(), "{path:?}");
        assert!(storage.delete_all(&["top".into(), path.into()]).await.is_err(), "{path:?}");
        assert!(storage.check_destinations(&[path.into()]).await.is_err(), "{path:?}");
    }
    for prefix in ["", ".", "list/.."] {
        assert!(storage.delete_prefix(prefix).await.is_err(), "{prefix:?}");
    }
    assert!(storage.move_all(&[step("top", "top")]).await.is_err());
    assert_eq!(paths(storage, "").await, before);
}

pub(super) async fn streams_arrive_whole(storage: &dyn StorageOperations) {
    for length in [0, 5, 8 * MIB, 25 * MIB + 3] {
        let (content, moves) = (pattern(length), [step("stream/a", format!("stream/{length}"))]);
        storage.stage("stream/a", None, streamed(pieces(&content))).await.unwrap();
        storage.move_all(&moves).await.unwrap();
        assert!(storage.get(&moves[0].to).await.unwrap() == Some(content), "{length} bytes");
    }
}

pub(super) async fn unfinished_streams_leave_nothing(storage: &dyn StorageOperations) {
    fill(storage, &["broken/old"]).await;
    for length in [0, 9 * MIB] {
        let failure = stream::iter([Err(io::Error::other("the encoder failed"))]);
        let parts = pieces(&pattern(length)).chain(failure).boxed();
        let error = storage.stage("broken/cut", None, streamed(parts)).await.unwrap_err();
        assert!(error.to_string().contains("the encoder failed"), "{error}");
    }
    abandon_upload(storage, "broken/new").await;
    assert_eq!(paths(storage, "broken").await, ["broken/old"]);
    assert_eq!(storage.get("broken/old").await.unwrap().unwrap(), "broken/old");
}

/// Starts an upload of several parts, and drops it while it waits for more.
async fn abandon_upload(storage: &dyn StorageOperations, path: &str) {
    let (drained, is_drained) = oneshot::channel();
    let stall = stream::once(async {
        drained.send(()).unwrap();
        std::future::pending().await
    });
    let content = streamed(pieces(&pattern(9 * MIB)).chain(stall).boxed());
    if let Either::Left((outcome, _)) =
        select(pin!(storage.stage(path, None, content)), is_drained).await
    {
        panic!("the upload ended: {outcome:?}");
    }
}
