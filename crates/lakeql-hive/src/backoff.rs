use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

/// The pauses before up to `retries` more tries: from 50-100 ms, doubling up to 1.6-3.2 s.
///
/// They are random so that writers that collided do not collide again.
pub(crate) fn pauses(retries: u32) -> impl Iterator<Item = Duration> {
    let random = RandomState::new();
    (0..retries).map(move |retry| {
        let shortest = 50 << retry.min(5);
        Duration::from_millis(shortest + random.hash_one(retry) % shortest)
    })
}
