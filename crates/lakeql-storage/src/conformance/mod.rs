//! What [`StorageOperations`] promises, as tests that any backend can run.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() {
//! lakeql_storage::conformance::run(&lakeql_storage::ObjectStorage::memory()).await;
//! # }
//! ```

mod moves;
mod reads;
mod support;
mod writes;

use crate::operations::StorageOperations;

/// Runs every check on a store that starts empty, and leaves about 60 MiB of files in it.
///
/// # Panics
///
/// If the store breaks a promise, or a call fails.
pub async fn run(storage: &dyn StorageOperations) {
    assert_eq!(storage.list("").await.unwrap(), []);
    reads::listings_match_whole_segments(storage).await;
    reads::files_come_back(storage).await;
    reads::absent_files_are_no_surprise(storage).await;
    reads::listings_start_after_a_name(storage).await;
    reads::reads_are_of_one_version(storage).await;
    writes::staged_files_come_back(storage).await;
    writes::one_creator_wins(storage).await;
    writes::names_are_literal(storage).await;
    writes::bad_paths_are_refused(storage).await;
    writes::streams_arrive_whole(storage).await;
    writes::unfinished_streams_leave_nothing(storage).await;
    moves::moves_can_be_repeated(storage).await;
    moves::a_lost_file_fails_its_move(storage).await;
    moves::deletes_take_only_what_is_named(storage).await;
    moves::long_destinations_are_refused(storage).await;
    moves::staged_files_reach_their_destination(storage).await;
    moves::files_that_are_given_up_never_appear(storage).await;
}
