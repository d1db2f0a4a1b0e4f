use std::time::{Duration, SystemTime};

use super::support::{fill, paths};
use crate::file::FileInfo;
use crate::operations::StorageOperations;

pub(super) async fn listings_match_whole_segments(storage: &dyn StorageOperations) {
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

pub(super) async fn files_come_back(storage: &dyn StorageOperations) {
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

pub(super) async fn absent_files_are_no_surprise(storage: &dyn StorageOperations) {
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

pub(super) async fn listings_start_after_a_name(storage: &dyn StorageOperations) {
    fill(storage, &["after/1", "after/2/a", "after/3", "after/4/a", "after/5", "after0"]).await;
    for (after, files, directories) in [
        ("a", &["after/1", "after/3", "after/5"][..], &["after/2", "after/4"][..]),
        ("after/2", &["after/3", "after/5"], &["after/4"]),
        ("after/3", &["after/5"], &["after/4"]),
        ("after/45", &["after/5"], &[]),
        ("after/5", &[], &[]),
    ] {
        let listing = storage.list_directory("after", Some(after)).await.unwrap();
        assert_eq!(Vec::from_iter(listing.files.iter().map(|it| &*it.path)), files, "{after}");
        assert_eq!(listing.directories, directories, "{after}");
    }
}

pub(super) async fn reads_are_of_one_version(storage: &dyn StorageOperations) {
    for replacement in ["9876543210", "0123456789 and more", "012"] {
        storage.upload("version/a", "0123456789".into()).await.unwrap();
        let listed = storage.list("version").await.unwrap().remove(0);
        assert_eq!(storage.get_range(&listed, 5..10).await.unwrap(), "56789");
        storage.upload("version/a", replacement.into()).await.unwrap();
        let error = storage.get_range(&listed, 5..10).await.unwrap_err();
        assert!(error.is_changed() && !error.is_transient(), "{replacement}: {error}");
    }
}
