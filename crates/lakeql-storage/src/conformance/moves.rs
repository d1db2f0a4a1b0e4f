use futures::future::try_join_all;

use super::support::{MIB, fill, paths, pattern, pieces, step, streamed};
use crate::operations::StorageOperations;

pub(super) async fn moves_can_be_repeated(storage: &dyn StorageOperations) {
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

pub(super) async fn a_lost_file_fails_its_move(storage: &dyn StorageOperations) {
    let error = storage.move_all(&[step("lost/from", "lost/to/file")]).await.unwrap_err();
    assert!(error.is_not_found() && error.path().ends_with("lost/from"), "{error}");
    assert_eq!(storage.list_directory("lost", None).await.unwrap(), Default::default());

    fill(storage, &["lost/1"]).await;
    let moves = [0, 1, 2].map(|n| step(format!("lost/{n}"), format!("lost/to/{n}")));
    let lost = storage.publish_all(&moves).await.unwrap().lost;
    assert_eq!(lost, [moves[0].clone(), moves[2].clone()]);
    assert_eq!(paths(storage, "lost/to").await, ["lost/to/1"]);
}

pub(super) async fn deletes_take_only_what_is_named(storage: &dyn StorageOperations) {
    fill(storage, &["delete/1/a", "delete/1/b/c", "delete/10/a", "delete/10/b"]).await;
    for _ in 0..2 {
        storage.delete_prefix("delete/1").await.unwrap();
        storage.delete_prefix("delete/10/a").await.unwrap();
        storage.delete_all(&["delete/none/a".into(), "delete/10/b".into()]).await.unwrap();
        storage.delete_all(&[]).await.unwrap();
        assert_eq!(paths(storage, "delete").await, ["delete/10/a"]);
    }
}

pub(super) async fn long_destinations_are_refused(storage: &dyn StorageOperations) {
    let longest = format!("long/{}/a", "x".repeat(255));
    storage.check_destinations(std::slice::from_ref(&longest)).await.unwrap();
    for path in [format!("long/{}/a", "é".repeat(128)), "long/".repeat(1000) + "a"] {
        let error = storage.check_destinations(&[path]).await.unwrap_err();
        assert!(error.to_string().contains("too long"), "{error}");
    }
    assert_eq!(storage.list_directory("long", None).await.unwrap(), Default::default());
    storage.move_all(&[step("top", longest)]).await.unwrap();
}

pub(super) async fn staged_files_reach_their_destination(storage: &dyn StorageOperations) {
    for (length, is_streamed) in [(4, false), (4, true), (2 * MIB, false), (17 * MIB, true)] {
        let (bytes, to) = (pattern(length), format!("place/to/k=a b/{length}{is_streamed}"));
        let content = if is_streamed { streamed(pieces(&bytes)) } else { bytes.clone().into() };
        let from = storage.stage("place/from/0", Some(&to), content).await.unwrap();
        storage.seal(std::slice::from_ref(&from)).await.unwrap();
        assert_eq!(paths(storage, "place/from").await, [&*from]);
        assert_eq!(storage.head(&to).await.unwrap(), None);

        let moves = [step(from, &to)];
        for published in try_join_all((0..3).map(|_| storage.publish_all(&moves))).await.unwrap() {
            assert_eq!(published.lost, []);
        }
        storage.move_all(&moves).await.unwrap();
        storage.move_all(&moves).await.unwrap();
        assert_eq!(storage.list("place/from").await.unwrap(), []);
        assert!(storage.get(&to).await.unwrap() == Some(bytes), "{to}");
    }
}

pub(super) async fn files_that_are_given_up_never_appear(storage: &dyn StorageOperations) {
    let from = storage.stage("drop/from/0", Some("drop/to"), pattern(2 * MIB).into()).await;
    let moves = [step(from.unwrap(), "drop/to")];
    storage.delete_prefix("drop/from").await.unwrap();
    assert_eq!(storage.publish_all(&moves).await.unwrap().lost, moves);
    assert_eq!(storage.list("drop").await.unwrap(), []);
}
