//! Makes the names of a header usable as columns.

use foldhash::{HashMap, HashSet};

/// Numbers the empty and the repeated names, and leaves the others as they are.
pub(crate) fn unique_names(written: &[&str]) -> Vec<String> {
    let mut taken: HashSet<String> = written.iter().map(|&name| name.to_owned()).collect();
    let mut last_numbers = HashMap::<&str, usize>::default();
    let mut names = Vec::new();
    for (index, &name) in written.iter().enumerate() {
        let base = if name.is_empty() { format!("column_{}", index + 1) } else { name.to_owned() };
        let mut is_free = if name.is_empty() {
            taken.insert(base.clone())
        } else {
            !last_numbers.contains_key(name)
        };
        let number = last_numbers.entry(name).or_insert(1);
        let mut unique = base.clone();
        while !is_free {
            *number += 1;
            unique = format!("{base}_{number}");
            is_free = taken.insert(unique.clone());
        }
        names.push(unique);
    }
    names
}
