//! Builds the API docs with warnings denied, and follows the Markdown pages' relative links.

use std::fs;
use std::path::Path;

use crate::{Result, shell};

pub(crate) fn run() -> Result {
    let root = shell::workspace();
    let mut pages = vec![root.join("README.md")];
    for entry in fs::read_dir(root.join("docs"))? {
        pages.extend(Some(entry?.path()).filter(|path| is_markdown(path)));
    }
    let mut problems = Vec::new();
    for page in &pages {
        let name = page.strip_prefix(&root)?.display();
        let text = fs::read_to_string(page).map_err(|error| format!("{name}: {error}"))?;
        let broken = links(&text).into_iter().filter(|(_, target)| !resolves(page, target));
        problems.extend(broken.map(|(line, target)| format!("{name}:{line}: no such {target}")));
        let conflicts = (1..).zip(text.lines()).filter(|(_, line)| line.starts_with("<<<<<<< "));
        problems.extend(conflicts.map(|(line, _)| format!("{name}:{line}: an unfinished merge")));
    }
    shell::report(&problems)?;

    let mut rustdoc = shell::cargo(&["doc", "--workspace", "--no-deps", "--all-features"]);
    shell::run(rustdoc.env("RUSTDOCFLAGS", "-D warnings"))
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}

fn resolves(page: &Path, target: &str) -> bool {
    let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
    let file = if file.is_empty() { page.to_owned() } else { page.with_file_name("").join(file) };
    if anchor.is_empty() || !is_markdown(&file) {
        return file.exists();
    }
    fs::read_to_string(file).is_ok_and(|text| anchors(&text).iter().any(|known| known == anchor))
}

/// The numbered lines outside code blocks.
fn prose(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut fenced = false;
    (1..).zip(text.lines()).filter(move |(_, line)| {
        let fence = line.trim_start().starts_with("```");
        fenced ^= fence;
        !fenced && !fence
    })
}

/// The relative targets of inline links, images and link definitions, with their lines.
fn links(text: &str) -> Vec<(usize, String)> {
    let mut links = Vec::new();
    for (number, line) in prose(text) {
        let line: String = line.split('`').step_by(2).collect();
        let defined = line.split_once("]: ").filter(|_| line.starts_with('[')).map(|(_, to)| to);
        let targets = line.split("](").skip(1).chain(defined);
        let targets = targets.filter_map(|rest| rest.split([')', ' ']).next());
        links.extend(targets.filter(|to| !to.contains(':')).map(|to| (number, to.to_owned())));
    }
    links
}

/// The anchors that GitHub gives to the headings.
fn anchors(text: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    for (_, line) in prose(text).filter(|(_, line)| line.starts_with('#')) {
        let mut slug = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        slug.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
        let mut names = [slug.clone()].into_iter().chain((1..).map(|n| format!("{slug}-{n}")));
        anchors.extend(names.find(|name| !anchors.contains(name)));
    }
    anchors
}

#[test]
fn reads_links_and_headings_outside_code() {
    let page = "# The `--to` flag\n[a](a.md#x) `[b](b.md)` [`c`](https://c.example)\n\
                ```sh\n# comment [d](d.md)\n```\n## Why?\n## Why\n[e]: e.md";
    assert_eq!(links(page), [(2, "a.md#x".into()), (8, "e.md".into())]);
    assert_eq!(anchors(page), ["the---to-flag", "why", "why-1"]);
}
