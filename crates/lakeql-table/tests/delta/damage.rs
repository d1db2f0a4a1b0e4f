//! A damaged log is refused, and never taken for a table with fewer files or load ids.

use lakeql_table::{OpenTable, Selection, TableError};
use serde_json::json;

use crate::support::{Lake, commit_path};

const CHECKPOINT: &str = "_delta_log/00000000000000000009.checkpoint.parquet";

/// Ten loads, the second of them another application's with this many marks.
async fn checkpointed(marks: u32) -> Lake {
    let lake = Lake::new();
    lake.writer(&["k=a"]).await.commit().await;
    let name = |mark: u32| uuid::Uuid::new_v5(&uuid::Uuid::nil(), &mark.to_le_bytes());
    let others = (0..marks).map(|mark| json!({"txn": {"appId": name(mark), "version": 1}}));
    lake.put_commit(1, &Vec::from_iter(others)).await;
    for load in 2..10 {
        let mut writer = lake.writer(&["k=a", "k=b"]).await;
        writer.change.marks.load_id = Some(load.to_string());
        writer.change.marks.bookmarks.insert("to".into(), load.to_string());
        writer.commit().await;
    }
    lake
}

/// What a retry of one load goes by.
async fn state(lake: &Lake) -> Result<String, TableError> {
    let OpenTable { log, head, .. } = lake.open(Some("5")).await?;
    let files = log.files(&head, head.definition.main().unwrap(), Selection::All).await?;
    Ok(format!("{:?}", (head.earlier_load, head.bookmarks, head.definition, files)))
}

#[tokio::test]
async fn zeros_anywhere_in_a_checkpoint_are_found_or_do_no_harm() {
    for (marks, places) in [(1, 600), (20_000, 40)] {
        let lake = checkpointed(marks).await;
        let (sound, expected) =
            (lake.0.get(CHECKPOINT).await.unwrap().unwrap(), state(&lake).await);
        let (expected, mut refusals) = (expected.unwrap(), 0);
        for start in (0..sound.len() - 8).step_by(sound.len() / places) {
            let mut damaged = sound.to_vec();
            damaged[start..start + 8].fill(0);
            lake.put(CHECKPOINT, damaged).await;
            match state(&lake).await {
                Ok(found) => assert_eq!(found, expected, "at byte {start}"),
                Err(TableError::DamagedDelta { place, .. }) if place == CHECKPOINT => refusals += 1,
                Err(error) => panic!("at byte {start}: {error}"),
            }
        }
        assert!(refusals > places / 2, "{refusals} of {places}");
    }
}

#[tokio::test]
async fn a_commit_that_is_cut_anywhere_is_refused() {
    let lake = Lake::new();
    for _ in 0..2 {
        lake.writer(&["k=a", "k=b"]).await.commit().await;
    }
    let whole = lake.0.get(&commit_path(1)).await.unwrap().unwrap();
    for length in 0..whole.trim_ascii_end().len() {
        lake.put(&commit_path(1), &whole[..length]).await;
        let opened = lake.open(None).await.map(drop);
        assert!(matches!(opened, Err(TableError::DamagedDelta { .. })), "at byte {length}");
    }
}
