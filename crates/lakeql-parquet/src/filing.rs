//! Decides which of a partition's row groups make a file, and when they leave.

use std::collections::VecDeque;

use crate::backlog::push_exact;
use crate::group::Group;

/// A partition's row groups that are in no file yet. `F` is a file that is being written.
pub(crate) struct Outbox<F> {
    /// `None` is being encoded.
    groups: VecDeque<Option<Group>>,
    groups_filed: usize,
    files: usize,
    stream: Stream<F>,
    /// What the stream has had.
    streamed: Size,
}

/// The size of a file, or of its start.
#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    pub(crate) bytes: u64,
    pub(crate) groups: usize,
}

/// A partition's file, while it is on its way to storage.
enum Stream<F> {
    None,
    Waiting(F),
    /// A thread is adding row groups to it.
    Busy,
}

/// Row groups that are to go into a file now.
pub(crate) struct Filing<F> {
    pub(crate) groups: Vec<Group>,
    /// The file, if earlier groups have opened it.
    pub(crate) file: Option<F>,
    /// The file's place among its partition's.
    pub(crate) index: usize,
    /// Unless these groups complete the file, it goes back through [`Outbox::keep_open`].
    pub(crate) is_complete: bool,
}

impl<F> Outbox<F> {
    pub(crate) fn new() -> Self {
        let groups = VecDeque::new();
        Self { groups, groups_filed: 0, files: 0, stream: Stream::None, streamed: Size::default() }
    }

    /// Keeps a place for a group that is about to be encoded, and returns it.
    pub(crate) fn reserve(&mut self) -> usize {
        push_exact(&mut self.groups, None);
        self.groups_filed + self.groups.len() - 1
    }

    pub(crate) fn put(&mut self, place: usize, group: Group) {
        self.groups[place - self.groups_filed] = Some(group);
    }

    pub(crate) fn encoded(&mut self) -> impl Iterator<Item = &mut Group> {
        self.groups.iter_mut().flatten()
    }

    pub(crate) fn is_streaming(&self) -> bool {
        self.streamed.groups > 0
    }

    pub(crate) fn has_unfinished_file(&self) -> bool {
        !self.groups.is_empty() || self.is_streaming()
    }

    /// The groups that complete a file, or if the file streams, any that are ready.
    pub(crate) fn next_filing(
        &mut self,
        full_file: Size,
        has_all_rows: bool,
        may_stream: bool,
    ) -> Option<Filing<F>> {
        let (mut size, mut is_full) = (self.streamed, false);
        for group in self.groups.iter().map_while(Option::as_ref) {
            let with_it = Size { bytes: size.bytes + group.bytes, groups: size.groups + 1 };
            is_full = size.groups > 0
                && (with_it.bytes > full_file.bytes || with_it.groups > full_file.groups);
            if is_full {
                break;
            }
            size = with_it;
        }
        let count = size.groups - self.streamed.groups;
        let is_last = has_all_rows && count == self.groups.len();
        let is_complete = is_full || (is_last && size.groups > 0);
        let is_due = match self.stream {
            Stream::Busy => false,
            Stream::Waiting(_) => is_complete || count > 0,
            Stream::None => is_complete || (count > 0 && may_stream),
        };
        if !is_due {
            return None;
        }

        let groups = self.groups.drain(..count).flatten().collect();
        self.groups.shrink_to(self.groups.len() * 2);
        self.groups_filed += count;
        self.streamed = if is_complete { Size::default() } else { size };
        let next = if is_complete { Stream::None } else { Stream::Busy };
        let file = match std::mem::replace(&mut self.stream, next) {
            Stream::Waiting(file) => Some(file),
            _ => None,
        };
        let index = self.files;
        self.files += usize::from(is_complete);
        Some(Filing { groups, file, index, is_complete })
    }

    pub(crate) fn keep_open(&mut self, file: F) {
        self.stream = Stream::Waiting(file);
    }
}
