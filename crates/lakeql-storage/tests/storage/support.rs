use std::sync::Arc;
use std::time::SystemTime;

use futures::{StreamExt, stream};
use lakeql_storage::{Content, Move, StorageConfig, StorageOperations};
use tokio::sync::oneshot;

pub(crate) const MIB: usize = 1 << 20;

/// A setting of a server on loopback.
#[cfg(any(feature = "s3", feature = "azure"))]
pub(crate) fn e2e_variable(name: &str) -> String {
    std::env::var("LAKEQL_E2E_S3_ENDPOINT").expect("run this through `cargo xtask e2e`");
    std::env::var(name).unwrap()
}

pub(crate) async fn open(config: &StorageConfig, location: &str) -> Arc<dyn StorageOperations> {
    config.open(Some(location)).await.unwrap()
}

pub(crate) fn unique(name: &str) -> String {
    format!("{name}-{}", SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos())
}

pub(crate) fn step(from: impl Into<String>, to: impl Into<String>) -> Move {
    Move { from: from.into(), to: to.into() }
}

pub(crate) async fn paths(storage: &dyn StorageOperations, prefix: &str) -> Vec<String> {
    storage.list(prefix).await.unwrap().into_iter().map(|file| file.path).collect()
}

/// Writes files that hold their own paths.
pub(crate) async fn fill(storage: &dyn StorageOperations, paths: &[&str]) {
    for path in paths {
        storage.upload(path, path.to_string().into()).await.unwrap();
    }
}

/// Starts a file of several parts, and drops it while it waits for more.
pub(crate) async fn abandon_upload(storage: &dyn StorageOperations, path: &str, to: Option<&str>) {
    let (drained, is_drained) = oneshot::channel();
    let stall = stream::once(async {
        drained.send(()).unwrap();
        std::future::pending().await
    });
    let pieces = stream::iter([Ok(vec![0; 9 * MIB].into())]).chain(stall).boxed();
    tokio::select! {
        outcome = storage.stage(path, to, Content::Stream { pieces, buffer_bytes: 0 }) => {
            panic!("the upload ended: {outcome:?}")
        }
        _ = is_drained => {}
    }
}
