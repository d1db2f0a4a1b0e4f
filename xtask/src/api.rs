//! Keeps a list of each library's public items, so that no change to them goes unnoticed.
//!
//! The list is read from the sources. The workspace's `unreachable_pub` lint makes sure that an item
//! is `pub` only if other crates can name it. Items that a macro declares are not listed.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::items::{Item, items, members, text};
use crate::{Result, shell};

const SNAPSHOT: &str = "public-api.txt";

pub(crate) fn run(update: bool) -> Result {
    let mut problems = Vec::new();
    for entry in fs::read_dir(shell::workspace().join("crates"))? {
        let root = entry?.path();
        let Ok(source) = fs::read_to_string(root.join("src/lib.rs")) else { continue };
        let mut api = Api::default();
        api.read(source.parse()?, &root.join("src"), Some(""), "")?;
        let (path, lines) = (root.join(SNAPSHOT), api.lines());
        if update {
            fs::write(path, lines.into_iter().map(|line| line + "\n").collect::<String>())?;
            continue;
        }
        let saved = fs::read_to_string(&path).unwrap_or_default();
        let saved = BTreeSet::from_iter(saved.lines().map(String::from));
        let name = root.file_name().unwrap_or_default().display();
        problems.extend(saved.difference(&lines).map(|line| format!("{name}: - {line}")));
        problems.extend(lines.difference(&saved).map(|line| format!("{name}: + {line}")));
    }
    if !problems.is_empty() {
        problems.push("if these changes are meant, run `cargo xtask api --update`".into());
    }
    shell::report(&problems)?;
    eprintln!("Each {SNAPSHOT} is current.");
    Ok(())
}

#[derive(Default)]
struct Api {
    public_names: BTreeSet<String>,
    /// Each with the name that must be public for the line to count.
    lines: Vec<(String, String)>,
}

impl Api {
    /// `path` is that of the module, if it is public. `gate` is the `cfg` that it is under.
    fn read(
        &mut self,
        source: TokenStream,
        directory: &Path,
        path: Option<&str>,
        gate: &str,
    ) -> Result {
        for item in items(source).into_iter().filter(|item| !item.has_attribute("cfg(test)")) {
            let (name, gate) = (item.name(), format!("{gate}{}", item.attributes_among(&["cfg"])));
            match item.keyword().as_str() {
                "mod" => {
                    let inner =
                        path.filter(|_| item.is_public()).map(|path| format!("{path}{name}::"));
                    let files = [format!("{name}.rs"), format!("{name}/mod.rs")];
                    let file =
                        files.iter().find_map(|file| fs::read_to_string(directory.join(file)).ok());
                    let source = match item.body {
                        Some(body) => body,
                        None => file.ok_or(format!("no file for module {name}"))?.parse()?,
                    };
                    self.read(source, &directory.join(&name), inner.as_deref(), &gate)?;
                }
                "use" if let Some(path) = path.filter(|_| item.is_public()) => {
                    for name in exported(item.head) {
                        self.add(&name, format!("exported as {path}{name}{gate}"));
                        self.public_names.insert(name);
                    }
                }
                "impl" => self.add_impl(&item, &gate),
                keyword if keyword != "use" && item.is_public() => {
                    if let Some(path) = path {
                        self.add(&name, format!("exported as {path}{name}{gate}"));
                    }
                    self.add_definition(&item, &gate);
                    self.public_names.insert(name);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &str, line: String) {
        self.lines.push((name.to_owned(), line));
    }

    fn add_definition(&mut self, item: &Item, gate: &str) {
        let (name, keyword) = (item.name(), item.keyword());
        let marks = item.attributes_among(&["derive", "non_exhaustive"]);
        self.add(&name, format!("{}{marks}{gate}", item.signature()));
        let body = item.body.clone().unwrap_or_default();
        match keyword.as_str() {
            "struct" | "enum" => {
                for member in
                    members(body).iter().filter(|own| keyword == "enum" || own.is_public())
                {
                    let gate = member.attributes_among(&["cfg", "non_exhaustive"]);
                    self.add(&name, format!("has {}{gate}", text(&member.head)));
                }
            }
            "trait" => {
                for member in items(body) {
                    let verb = if member.body.is_some() { "provides" } else { "requires" };
                    self.add(&name, format!("{verb} {}", member.signature()));
                }
            }
            _ => {}
        }
    }

    fn add_impl(&mut self, item: &Item, gate: &str) {
        let name = item.name();
        if item.is_trait_impl() {
            return self.add(&name, format!("{}{gate}", item.signature()));
        }
        for member in
            items(item.body.clone().unwrap_or_default()).iter().filter(|own| own.is_public())
        {
            self.add(
                &name,
                format!("{}{gate}{}", member.signature(), member.attributes_among(&["cfg"])),
            );
        }
    }

    fn lines(self) -> BTreeSet<String> {
        let public = self.lines.iter().filter(|(name, _)| self.public_names.contains(name));
        public.map(|(name, line)| format!("{name}: {line}")).collect()
    }
}

/// The names that a `use` brings in: each that no `::` or `as` follows.
fn exported(tree: impl IntoIterator<Item = TokenTree>) -> Vec<String> {
    let (mut tokens, mut names) = (tree.into_iter().peekable(), Vec::new());
    while let Some(token) = tokens.next() {
        let is_last = tokens.peek().is_none_or(|next| next.to_string() == ",");
        match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                names.extend(exported(group.stream()));
            }
            token if is_last => names.push(token.to_string()),
            _ => {}
        }
    }
    names
}

#[test]
fn lists_what_other_crates_can_use() {
    let source = r#"
        pub use a::{A, other as b};
        mod a {
            /// Docs.
            #[non_exhaustive]
            pub struct A<T> { pub map: Map<u8, T>, hidden: u8 }
            pub(crate) struct Hidden;
            impl Clone for Hidden {}
            impl<T: Fn() -> u8> From<T> for A<T> {}
            #[cfg(feature = "x")]
            impl<T> A<T> { pub const fn new(mut n: &mut u8) -> Self { todo() } fn private() {} }
        }"#;
    let mut api = Api::default();
    api.read(source.parse().unwrap(), Path::new(""), Some(""), "").unwrap();
    let expected = [
        "A: exported as A",
        "A: has pub map: Map<u8, T>",
        "A: impl<T: Fn() -> u8> From<T> for A<T>",
        r#"A: pub const fn new(n: &mut u8) -> Self #[cfg(feature = "x")]"#,
        "A: pub struct A<T> #[non_exhaustive]",
        "b: exported as b",
    ];
    assert_eq!(Vec::from_iter(api.lines()), expected);
}
