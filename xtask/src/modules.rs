//! Checks that the files of each crate import one another without cycles.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;

use crate::imports::{self, Graph};
use crate::{Result, shell};

pub(crate) fn run() -> Result {
    let mut problems = Vec::new();
    for entry in fs::read_dir(shell::workspace().join("crates"))? {
        let entry = entry?;
        let (name, sources) = (entry.file_name().display().to_string(), entry.path().join("src"));
        let read = |file: &str| fs::read_to_string(sources.join(file)).ok();
        let graph = imports::graph(&read).map_err(|error| format!("{name}: {error}"))?;
        for cycle in cycles(&graph) {
            problems.push(format!("{name} has an import cycle: {}", cycle.join(" -> ")));
        }
    }
    problems.sort();
    shell::report(&problems)?;
    eprintln!("Modules import downward only.");
    Ok(())
}

/// Cycles that between them have every file that is in one.
fn cycles(graph: &Graph) -> Vec<Vec<&str>> {
    let mut cycles = Vec::from_iter(graph.keys().filter_map(|file| shortest_cycle(graph, file)));
    cycles.sort_by_key(Vec::len);
    let mut shown = BTreeSet::new();
    cycles.retain(|cycle| {
        let is_new = !shown.contains(cycle[0]);
        if is_new {
            shown.extend(cycle.iter().copied());
        }
        is_new
    });
    cycles
}

/// The shortest chain of imports from `start` back to itself, with `start` at both ends.
fn shortest_cycle<'a>(graph: &'a Graph, start: &'a str) -> Option<Vec<&'a str>> {
    let mut importer = BTreeMap::new();
    let mut pending = VecDeque::from([start]);
    while !importer.contains_key(start) {
        let file = pending.pop_front()?;
        for imported in graph.get(file).into_iter().flatten() {
            importer.entry(imported.as_str()).or_insert_with(|| {
                pending.push_back(imported);
                file
            });
        }
    }
    let mut cycle = vec![start, importer[start]];
    while cycle[cycle.len() - 1] != start {
        cycle.push(importer[cycle[cycle.len() - 1]]);
    }
    cycle.reverse();
    Some(cycle)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cycles of a crate in which `b` imports `A` from `a`, and `a.rs` is as given.
    fn cycles_with(a: &str) -> Vec<String> {
        let a = &format!("pub struct A; {a}");
        let files = BTreeMap::from([
            ("lib.rs", "mod a; mod b; pub use a::A; pub use b::{Inner as Renamed, *};"),
            ("a.rs", a),
            ("b/mod.rs", "mod inner; pub use self::inner::Inner; pub struct B(crate::A, Inner);"),
            ("b/inner.rs", "pub struct Inner; pub fn make() -> super::super::a::A { todo!() }"),
        ]);
        let graph = imports::graph(&|file| files.get(file).map(|text| text.to_string())).unwrap();
        cycles(&graph).iter().map(|cycle| cycle.join(" ")).collect()
    }

    #[test]
    fn cycles_are_found_behind_re_exports() {
        for a in ["use crate::Renamed;", "use crate::{b::{self}}; fn f() { g!(b::Inner) }"] {
            assert_eq!(cycles_with(a), ["a.rs b/inner.rs a.rs"], "{a}");
        }
        assert_eq!(cycles_with("fn f(_: crate::B) {}")[0], "a.rs b/mod.rs a.rs");
        assert_eq!(cycles_with("mod deep { use super::super::B; }")[0], "a.rs b/mod.rs a.rs");
    }

    #[test]
    fn comments_strings_and_tests_import_nothing() {
        let a = r##"
            /// See [`crate::B`].
            pub(crate) fn f() -> &'static str { r#"crate::B"# } // crate::B
            #[cfg(test)]
            mod tests { use crate::B; }
            #[cfg(all(test, unix))]
            mod absent;
            #[test]
            fn t() { crate::B; }
        "##;
        assert_eq!(cycles_with(a), [""; 0]);
    }
}
