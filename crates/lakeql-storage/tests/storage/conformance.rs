//! What the trait promises, checked in the same way on every backend.

use std::io;
use std::time::{Duration, SystemTime};

use futures::future::try_join_all;
use futures::{StreamExt, stream};
use lakeql_storage::bytes::Bytes;
use lakeql_storage::{BoxStream, Content, FileInfo, StorageOperations};
use tokio::sync::oneshot;

use crate::step;

const MIB: usize = 1 << 20;
pub(crate) const AWKWARD: &[&str] = &[
    "k=a%2Fb",
    "k=100%25",
    "k=a b",
    "k=a+b",
    "k=München",
    "k=東京",
    "k=a&b<c>",
    "k=#?~;'",
    "k=x.",
];

/// Runs every check on a store that starts empty.
pub(crate) async fn run(storage: &dyn StorageOperations) {
    assert_eq!(storage.list("").await.unwrap(), []);
    listings_match_whole_segments(storage).await;
    files_come_back(storage).await;
    staged_files_come_back(storage).await;
    absent_files_are_no_surprise(storage).await;
    one_creator_wins(storage).await;
    names_are_literal(storage).await;
    bad_paths_are_refused(storage).await;
    streams_arrive_whole(storage).await;
    unfinished_streams_leave_nothing(storage).await;
    moves_can_be_repeated(storage).await;
    a_lost_file_fails_its_move(storage).await;
    deletes_take_only_what_is_named(storage).await;
    long_destinations_are_refused(storage).await;
}

pub(crate) async fn paths(storage: &dyn StorageOperations, prefix: &str) -> Vec<String> {
    storage.list(prefix).await.unwrap().into_iter().map(|file| file.path).collect()
}

/// Writes files that hold their own paths.
pub(crate) async fn fill(storage: &dyn StorageOperations, paths: &[impl AsRef<str>]) {
    for path in paths.iter().map(AsRef::as_ref) {
        storage.upload(path, path.to_owned().into()).await.unwrap();
    }
}

/// Starts an upload of several parts, and drops it while it waits for more.
pub(crate) async fn abandon_upload(storage: &dyn StorageOperations, path: &str) {
    let (drained, is_drained) = oneshot::channel();
    let stall = stream::once(async {
        drained.send(()).unwrap();
        std::future::pending().await
    });
    tokio::select! {
        outcome = storage.stage(path, None, streamed(pieces(&pattern(9 * MIB)).chain(stall).boxed())) => {
            panic!("the upload ended: {outcome:?}")
        }
        _ = is_drained => {}
    }
}

fn pattern(length: usize) -> Bytes {
    let mut bytes = Vec::from_iter(0..251).repeat(length / 251 + 1);
    bytes.truncate(length);
    bytes.into()
}

fn streamed(pieces: BoxStream<'static, io::Result<Bytes>>) -> Content {
    Content::Stream { pieces, buffer_bytes: 32 * MIB }
}

fn pieces(content: &[u8]) -> BoxStream<'static, io::Result<Bytes>> {
    let pieces: Vec<_> = content.chunks(3 * MIB + 1).map(Bytes::copy_from_slice).collect();
    stream::iter(pieces).map(Ok).boxed()
}

async fn listings_match_whole_segments(storage: &dyn StorageOperations) {
    let all = ["list/day=1.txt", "list/day=1/a", "list/day=1/b/c", "list/day=10/a", "top"];
    fill(storage, &all).await;
    assert_eq!(paths(storage, "").await, all);
    assert_eq!(paths(storage, "list/day=1").await, all[1..3]);
    assert_eq!(storage.list("top").await.unwrap(), []);

    let listing = storage.list_directory("list", None).await.unwrap();
    assert_eq!(listing.directories, ["list/day=1", "list/day=10"]);
    assert_eq!(Vec::from_iter(listing.files.iter().map(|it| (&*it.path, it.size))), [(all[0], 14)]);
    assert_eq!(storage.list_directory("", None).await.unwrap().directories, ["list"]);
}

async fn files_come_back(storage: &dyn StorageOperations) {
    storage.upload("read/a", "a longer first version".into()).await.unwrap();
    storage.upload("read/a", "0123456789".into()).await.unwrap();
    assert_eq!(storage.get("read/a").await.unwrap().unwrap(), "0123456789");
    let file = storage.head("read/a").await.unwrap().unwrap();
    assert_eq!(storage.get_range(&file, 7..10).await.unwrap(), "789");
    assert_eq!(storage.get_range(&file, 10..10).await.unwrap(), "");
    for range in [7..11, 11..12, 11..11, 0..u64::MAX] {
        assert!(!storage.get_range(&file, range).await.unwrap_err().is_not_found());
    }
    assert_eq!((&*file.path, file.size), ("read/a", 10));
    assert!(file.modified > SystemTime::now() - Duration::from_secs(600));
}

async fn staged_files_come_back(storage: &dyn StorageOperations) {
    storage.stage("staged/deep/a", None, "rows".into()).await.unwrap();
    storage.seal(&["staged/deep/a".into()]).await.unwrap();
    assert_eq!(paths(storage, "staged").await, ["staged/deep/a"]);
    assert_eq!(storage.get("staged/deep/a").await.unwrap().unwrap(), "rows");
}

async fn absent_files_are_no_surprise(storage: &dyn StorageOperations) {
    fill(storage, &["absent/file"]).await;
    for path in ["absent/none", "absent", "absent/file/below"] {
        assert_eq!(storage.get(path).await.unwrap(), None);
        assert_eq!(storage.head(path).await.unwrap(), None);
    }
    assert_eq!(storage.list_directory("absent/none", None).await.unwrap(), Default::default());
    let file = storage.head("absent/file").await.unwrap().unwrap();
    let error = storage
        .get_range(&FileInfo { path: "absent/none".into(), ..file }, 0..1)
        .await
        .unwrap_err();
    assert!(error.is_not_found() && !error.is_config(), "{error}");
    assert_eq!(error.operation(), "read");
    assert!(error.to_string().contains("absent/none"), "{error}");
}

async fn one_creator_wins(storage: &dyn StorageOperations) {
    let attempts = (0..8).map(|writer| storage.create("create/1", vec![writer].into()));
    let won = try_join_all(attempts).await.unwrap();
    let winner = storage.get("create/1").await.unwrap().unwrap()[0];
    assert_eq!(won, Vec::from_iter((0..8).map(|writer| writer == winner)));
}

async fn names_are_literal(storage: &dyn StorageOperations) {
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

async fn bad_paths_are_refused(storage: &dyn StorageOperations) {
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

async fn streams_arrive_whole(storage: &dyn StorageOperations) {
    for length in [0, 5, 8 * MIB, 25 * MIB + 3] {
        let (content, moves) = (pattern(length), [step("stream/a", format!("stream/{length}"))]);
        storage.stage("stream/a", None, streamed(pieces(&content))).await.unwrap();
        storage.move_all(&moves).await.unwrap();
        assert!(storage.get(&moves[0].to).await.unwrap() == Some(content), "{length} bytes");
    }
}

async fn unfinished_streams_leave_nothing(storage: &dyn StorageOperations) {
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

async fn moves_can_be_repeated(storage: &dyn StorageOperations) {
    let moves: Vec<_> =
        (10..60).map(|n| step(format!("move/from/{n}"), format!("move/to/{n}/x/file"))).collect();
    fill(storage, &Vec::from_iter(moves.iter().map(|it| &it.from))).await;
    // One mover stopped half way, and another between its copy and its delete.
    storage.move_all(&moves[..5]).await.unwrap();
    storage.upload(&moves[5].to, moves[5].from.clone().into()).await.unwrap();

    try_join_all((0..4).map(|_| storage.move_all(&moves))).await.unwrap();
    storage.move_all(&moves).await.unwrap();
    storage.move_all(&[]).await.unwrap();
    assert_eq!(paths(storage, "move").await, Vec::from_iter(moves.iter().map(|it| &*it.to)));
    for done in &moves {
        assert_eq!(storage.get(&done.to).await.unwrap().unwrap(), done.from);
    }
}

async fn a_lost_file_fails_its_move(storage: &dyn StorageOperations) {
    let error = storage.move_all(&[step("lost/from", "lost/to/file")]).await.unwrap_err();
    assert!(error.is_not_found() && error.path().ends_with("lost/from"), "{error}");
    assert_eq!(storage.list_directory("lost", None).await.unwrap(), Default::default());
}

async fn deletes_take_only_what_is_named(storage: &dyn StorageOperations) {
    fill(storage, &["delete/1/a", "delete/1/b/c", "delete/10/a", "delete/10/b"]).await;
    for _ in 0..2 {
        storage.delete_prefix("delete/1").await.unwrap();
        storage.delete_prefix("delete/10/a").await.unwrap();
        storage.delete_all(&["delete/none/a".into(), "delete/10/b".into()]).await.unwrap();
        storage.delete_all(&[]).await.unwrap();
        assert_eq!(paths(storage, "delete").await, ["delete/10/a"]);
    }
}

async fn long_destinations_are_refused(storage: &dyn StorageOperations) {
    let longest = format!("long/{}/a", "x".repeat(255));
    storage.check_destinations(std::slice::from_ref(&longest)).await.unwrap();
    for path in [format!("long/{}/a", "é".repeat(128)), "long/".repeat(1000) + "a"] {
        let error = storage.check_destinations(&[path]).await.unwrap_err();
        assert!(error.to_string().contains("too long"), "{error}");
    }
    assert_eq!(storage.list_directory("long", None).await.unwrap(), Default::default());
    storage.move_all(&[step("top", longest)]).await.unwrap();
}
