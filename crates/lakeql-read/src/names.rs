//! Makes the names of a header usable as columns.

use foldhash::{HashMap, HashSet};

/// The names of a row's values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Names {
    pub(crate) unique: Vec<String>,
    /// The place of each name that was written before, and the place where it first was.
    repeats: Vec<(usize, usize)>,
}

impl Names {
    /// Numbers the empty and the repeated names, and leaves the others as they are.
    pub(crate) fn new(written: &[impl AsRef<str>]) -> Self {
        let written = written.iter().map(AsRef::as_ref);
        let mut taken: HashSet<String> = written.clone().map(String::from).collect();
        // For each name, where it first stands and the last number that it has been given.
        let mut earlier = HashMap::<&str, (usize, usize)>::default();
        let (mut unique, mut repeats) = (Vec::new(), Vec::new());
        for (place, name) in written.enumerate() {
            let (first, number) = earlier.entry(name).or_insert((place, 1));
            let base = if name.is_empty() { format!("column_{}", place + 1) } else { name.into() };
            let is_repeat = !name.is_empty() && *first != place;
            let mut is_free = if name.is_empty() { taken.insert(base.clone()) } else { !is_repeat };
            let mut numbered = base.clone();
            while !is_free {
                *number += 1;
                numbered = format!("{base}_{number}");
                is_free = taken.insert(numbered.clone());
            }
            unique.push(numbered);
            repeats.extend(is_repeat.then_some((place, *first)));
        }
        Self { unique, repeats }
    }

    /// Each numbered name that stands for a repeat, and the name that it repeats.
    pub(crate) fn repeats(&self) -> impl Iterator<Item = (String, String)> {
        let name = |place: usize| self.unique[place].clone();
        self.repeats.iter().map(move |&(place, first)| (name(place), name(first)))
    }
}
