use foldhash::HashMap;

/// The most slots in a memo's table: 256 KiB, which stays in a core's cache.
const MAX_SLOTS: usize = 1 << 14;

/// Remembers a result for each integer key.
///
/// A table indexed by the key's low bits answers for neighbouring keys, such as days, with one load and
/// one comparison. A hash map stands behind it for the rest.
pub(super) struct Memo {
    slots: Vec<(i64, u32)>,
    known: HashMap<i64, u32>,
}

impl Default for Memo {
    fn default() -> Self {
        Self { slots: empty_slots(16), known: HashMap::default() }
    }
}

impl Memo {
    #[inline(always)]
    pub(super) fn get_or(&mut self, key: i64, compute: impl FnOnce() -> u32) -> u32 {
        match self.slots.get(self.slot(key)) {
            Some(&(found, result)) if found == key => result,
            _ => self.miss(key, compute),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.known.len()
    }

    #[inline(always)]
    fn slot(&self, key: i64) -> usize {
        key as usize & (self.slots.len() - 1)
    }

    #[inline(never)]
    fn miss(&mut self, key: i64, compute: impl FnOnce() -> u32) -> u32 {
        let result = *self.known.entry(key).or_insert_with(compute);
        if self.slots.len() < MAX_SLOTS.min(self.known.len() * 4) {
            self.slots = empty_slots(self.slots.len() * 4);
        }
        let slot = self.slot(key);
        self.slots[slot] = (key, result);
        result
    }
}

/// Marks each slot as empty with a key that maps to a different slot, so that no lookup matches it.
fn empty_slots(count: usize) -> Vec<(i64, u32)> {
    (0..count as i64).map(|slot| (!slot, 0)).collect()
}
