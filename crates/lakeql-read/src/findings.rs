//! What the tokenizers have met in an input as a whole.

/// Like evidence, findings only grow.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Findings {
    pub(crate) repeated_header: bool,
    pub(crate) lone_surrogate: bool,
    /// A backslash that a database would write, as in `\t`, in a file that one could have written.
    pub(crate) escape: bool,
    /// A backslash that no database would write, as in `C:\Users`.
    pub(crate) plain_backslash: bool,
    /// A field that is `\N`, or an escape between tabs, which is how databases dump a table.
    pub(crate) dump: bool,
}

impl Findings {
    pub(crate) fn merge(&mut self, other: Self) {
        self.repeated_header |= other.repeated_header;
        self.lone_surrogate |= other.lone_surrogate;
        self.escape |= other.escape;
        self.plain_backslash |= other.plain_backslash;
        self.dump |= other.dump;
    }

    /// Whether the backslashes may be escapes, so that taking them for text may be wrong.
    pub(crate) fn doubts_backslashes(self) -> bool {
        self.escape && self.dump && !self.plain_backslash
    }
}
