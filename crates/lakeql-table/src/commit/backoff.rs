//! Spreads out writers that keep losing the same race.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

/// A random pause that grows with each lost race.
///
/// Its unit is the time that the last try took, so it suits a disk and a distant store alike.
#[derive(Debug)]
pub struct Backoff {
    losses: u32,
    try_started: Instant,
}

impl Backoff {
    /// Call it as the first try starts.
    pub fn start() -> Self {
        Self { losses: 0, try_started: Instant::now() }
    }

    /// Pauses after a lost race.
    pub async fn wait(&mut self) {
        const MOST_DOUBLINGS: u32 = 5;
        const LONGEST: Duration = Duration::from_secs(10);
        self.losses += 1;
        let limit = self.try_started.elapsed() * (1 << self.losses.min(MOST_DOUBLINGS));
        let share = RandomState::new().hash_one(self.losses) as f64 / u64::MAX as f64;
        let pause = limit.min(LONGEST).mul_f64(share);
        // The timer is a task, since one polled from another thread panics if its runtime has ended.
        _ = tokio::spawn(async move { tokio::time::sleep(pause).await }).await;
        self.try_started = Instant::now();
    }
}
