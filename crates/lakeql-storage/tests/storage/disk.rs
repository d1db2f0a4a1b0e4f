use std::fs;
use std::path::Path;

use futures::{StreamExt, TryStreamExt, stream};
use lakeql_storage::{DiskStorage, StorageOperations, conformance};
use tempfile::TempDir;

use crate::support::{abandon_upload, fill, paths, step};

fn store() -> (TempDir, DiskStorage) {
    let directory = TempDir::new().unwrap();
    let storage = DiskStorage::new(directory.path()).unwrap();
    (directory, storage)
}

fn entries(directory: &Path) -> usize {
    fs::read_dir(directory).unwrap().count()
}

#[tokio::test]
async fn disk_conforms() {
    conformance::run(&store().1).await;
}

#[tokio::test]
async fn the_blocking_view_conforms() {
    conformance::run(&store().1.blocking()).await;
}

#[tokio::test]
async fn nothing_is_created_before_the_first_write() {
    let directory = TempDir::new().unwrap();
    let storage = DiskStorage::new(directory.path().join("a/b")).unwrap();
    assert_eq!(storage.list("").await.unwrap(), []);
    <dyn StorageOperations>::check_destinations(&storage, &["c/d".into()]).await.unwrap();
    storage.delete_prefix("c").await.unwrap();
    assert_eq!(entries(directory.path()), 0);

    fill(&storage, &["c/d"]).await;
    assert_eq!(storage.local_path("c/d"), Some(directory.path().join("a/b/c/d")));
    assert_eq!(fs::read(directory.path().join("a/b/c/d")).unwrap(), b"c/d");
}

#[tokio::test]
async fn temporary_files_do_not_linger() {
    let (directory, storage) = store();
    let staging = directory.path().join("staging");
    abandon_upload(&storage, "staging/a", None).await;
    assert!(storage.create("staging/b", "".into()).await.unwrap());
    assert!(!storage.create("staging/b", "".into()).await.unwrap());
    assert_eq!(entries(&staging), 1);

    fs::write(staging.join(".lakeql-killed.tmp"), "").unwrap();
    assert_eq!(paths(&storage, "").await, ["staging/b"]);
    storage.delete_prefix("staging").await.unwrap();
    assert_eq!(entries(directory.path()), 0);
}

#[tokio::test]
async fn listing_tolerates_files_that_vanish() {
    let (_directory, storage) = store();
    fill(&storage, &["kept"]).await;
    let churn = async {
        for _ in 0..20 {
            fill(&storage, &["a/b/1", "a/b/2", "a/c/3"]).await;
            storage.delete_prefix("a").await.unwrap();
        }
    };
    let watch = async {
        loop {
            assert_eq!(paths(&storage, "").await.last().unwrap(), "kept");
        }
    };
    tokio::select! { () = churn => {}, _ = watch => {} }
}

#[tokio::test]
async fn obstacles_are_found_before_a_move() {
    let (_directory, storage) = store();
    fill(&storage, &["data/k=1"]).await;
    for (path, problem) in [("data/k=1/j=2/a", "not a directory"), ("data", "a directory has")] {
        let error =
            <dyn StorageOperations>::check_destinations(&storage, &["data/ok".into(), path.into()])
                .await
                .unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn links_are_followed_but_not_to_another_file_system() {
    let (directory, storage) = store();
    let elsewhere = TempDir::new_in("/dev/shm").unwrap();
    fs::write(elsewhere.path().join("a"), "").unwrap();
    std::os::unix::fs::symlink(elsewhere.path(), directory.path().join("far")).unwrap();
    std::os::unix::fs::symlink("nowhere", directory.path().join("dangling")).unwrap();
    assert_eq!(paths(&storage, "").await, ["far/a"]);
    for (path, problem) in [("far/k=1/a", "another file system"), ("dangling/a", "not a directory")]
    {
        let error = <dyn StorageOperations>::check_destinations(&storage, &[path.into()])
            .await
            .unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
    }
}

#[tokio::test]
async fn files_get_the_usual_permissions() {
    let (directory, storage) = store();
    fill(&storage, &["ours"]).await;
    fs::write(directory.path().join("plain"), "").unwrap();
    let permissions = |name| fs::metadata(directory.path().join(name)).unwrap().permissions();
    assert_eq!(permissions("ours"), permissions("plain"));
}

#[tokio::test]
async fn a_wide_load_is_published() {
    let (_directory, storage) = store();
    let moves = Vec::from_iter((0..500).map(|n| step(format!("staging/{n}"), format!("k={n}/a"))));
    let uploads = stream::iter(&moves).map(|it| storage.upload(&it.from, "rows".into()));
    uploads.buffer_unordered(16).try_collect::<()>().await.unwrap();
    storage.move_all(&moves).await.unwrap();
    assert_eq!(storage.list("").await.unwrap().len(), moves.len());
    assert_eq!(storage.list("staging").await.unwrap(), []);
}

#[cfg(unix)]
#[test]
fn a_wide_load_needs_few_descriptors() {
    let script = r#"ulimit -n 64 && exec "$0" --exact disk::a_wide_load_is_published"#;
    let mut limited = std::process::Command::new("sh");
    let output =
        limited.args(["-c", script]).arg(std::env::current_exe().unwrap()).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("1 passed"), "{report}");
}

#[tokio::test]
async fn a_file_can_be_staged_in_the_root() {
    let directory = tempfile::tempdir().unwrap();
    let storage = DiskStorage::new(directory.path()).unwrap();
    storage.stage("a", None, "rows".into()).await.unwrap();
    storage.seal(&["a".into()]).await.unwrap();
    assert_eq!(storage.get("a").await.unwrap().unwrap(), "rows");
}

#[tokio::test]
async fn a_file_that_is_written_in_place_has_changed() {
    let (directory, storage) = store();
    fill(&storage, &["input"]).await;
    let listed = storage.head("input").await.unwrap().unwrap();
    let mut file = fs::File::options().write(true).open(directory.path().join("input")).unwrap();
    std::io::Write::write_all(&mut file, b"INPUT").unwrap();
    file.set_modified(listed.modified + std::time::Duration::from_millis(1)).unwrap();
    assert!(storage.get_range(&listed, 0..5).await.unwrap_err().is_changed());
}

#[tokio::test]
async fn a_create_that_cannot_start_had_no_effect() {
    let (_directory, storage) = store();
    fill(&storage, &["log"]).await;
    let error = storage.create("log/1", "entry".into()).await.unwrap_err();
    assert!(error.had_no_effect() && !error.is_transient(), "{error}");
    let cause = std::error::Error::source(&error).unwrap().downcast_ref::<std::io::Error>();
    assert_eq!(cause.unwrap().kind(), std::io::ErrorKind::NotADirectory);
}
