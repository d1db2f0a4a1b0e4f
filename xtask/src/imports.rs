//! Finds which files of a crate use the items of which others.
//!
//! It reads tokens, not types, so it sees paths and not calls of methods. A re-export is no use of
//! an item: whoever imports the item through it depends on the file that defines it. Tests are
//! left out, since they may use anything.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::Result;

/// For each file, the other files whose items it uses. Paths are from `src`.
pub(crate) type Graph = BTreeMap<String, BTreeSet<String>>;
/// The text of a file, if it exists.
type Read<'a> = &'a dyn Fn(&str) -> Option<String>;
type Path = Vec<String>;

const ITEMS: [&str; 8] = ["struct", "enum", "union", "trait", "type", "fn", "const", "static"];

#[derive(Default)]
struct Module {
    file: String,
    defined: BTreeSet<String>,
    /// What each `use` brings in, by its name here.
    imported: BTreeMap<String, Path>,
    /// The modules of `use …::*`.
    globs: Vec<Path>,
    /// The paths in its code and in its private imports.
    used: BTreeSet<Path>,
}

/// A crate's modules, by their paths from its root.
#[derive(Default)]
struct Crate(BTreeMap<Path, Module>);

enum Target {
    Module(Path),
    /// An item that this module defines.
    Item(Path),
}

pub(crate) fn graph(read: Read) -> Result<Graph> {
    let mut modules = Crate::default();
    modules.read_file(&[], ["lib.rs".into(), "main.rs".into()], read)?;
    let mut graph = Graph::new();
    for (path, module) in &modules.0 {
        for used in &module.used {
            if let Some(Target::Item(home)) = modules.resolve(path, used, 0)
                && modules.0[&home].file != module.file
            {
                graph.entry(module.file.clone()).or_default().insert(modules.0[&home].file.clone());
            }
        }
    }
    Ok(graph)
}

impl Crate {
    fn read_file(&mut self, path: &[String], candidates: [String; 2], read: Read) -> Result {
        let found = candidates.iter().find_map(|file| Some((file, read(file)?)));
        let (file, text) = found.ok_or_else(|| format!("{} is missing", candidates[0]))?;
        let tokens = text.parse().map_err(|error| format!("{file}: {error}"))?;
        self.read_module(path, file, tokens, read)
    }

    fn read_module(
        &mut self,
        path: &[String],
        file: &str,
        code: TokenStream,
        read: Read,
    ) -> Result {
        let tokens = without_tests(code);
        self.0.entry(path.to_vec()).or_default().file = file.to_owned();
        let mut own = Vec::new();
        let mut rest = &tokens[..];
        while let [first, others @ ..] = rest {
            rest = others;
            let (true, [name, body, others @ ..]) = (is(first, "mod"), others) else {
                own.push(first.clone());
                continue;
            };
            rest = others;
            own.push(body.clone());
            let child = [path, &[name.to_string()]].concat();
            if let TokenTree::Group(body) = body {
                own.pop();
                self.read_module(&child, file, body.stream(), read)?;
            } else {
                let stem = child.join("/");
                self.read_file(&child, [format!("{stem}.rs"), format!("{stem}/mod.rs")], read)?;
            }
        }
        let module = self.0.entry(path.to_vec()).or_default();
        let items = own.windows(2).filter(|pair| ITEMS.iter().any(|item| is(&pair[0], item)));
        module.defined.extend(items.map(|pair| pair[1].to_string()));
        module.scan(&own);
        Ok(())
    }

    /// What `path` names when it is written in the module `from`, unless that is in another crate.
    fn resolve(&self, from: &[String], path: &[String], depth: usize) -> Option<Target> {
        // `use serde;` and globs that import one another would never end.
        const MAX_DEPTH: usize = 8;
        let mut current = from.to_vec();
        for name in path {
            match name.as_str() {
                "crate" => current.clear(),
                "super" => drop(current.pop()?),
                "self" => {}
                _ if depth > MAX_DEPTH => return None,
                _ => match self.look_up(&current, name, depth + 1)? {
                    Target::Module(module) => current = module,
                    item => return Some(item),
                },
            }
        }
        Some(Target::Module(current))
    }

    fn look_up(&self, path: &[String], name: &String, depth: usize) -> Option<Target> {
        let (module, child) = (&self.0[path], [path, std::slice::from_ref(name)].concat());
        if self.0.contains_key(&child) {
            Some(Target::Module(child))
        } else if module.defined.contains(name) {
            Some(Target::Item(path.to_vec()))
        } else if let Some(imported) = module.imported.get(name) {
            self.resolve(path, imported, depth)
        } else {
            let through = |glob: &Path| [glob, std::slice::from_ref(name)].concat();
            module.globs.iter().find_map(|glob| self.resolve(path, &through(glob), depth))
        }
    }
}

impl Module {
    /// Notes the imports and the paths among these tokens, at any depth.
    fn scan(&mut self, tokens: &[TokenTree]) {
        let mut index = 0;
        while let Some(token) = tokens.get(index) {
            let (before, rest) = tokens.split_at(index);
            index += match token {
                TokenTree::Group(group) => {
                    self.scan(&without_tests(group.stream()));
                    1
                }
                // `use<'a>` is a bound, not an import.
                _ if is(token, "use") && rest.get(1).is_some_and(|next| !is(next, "<")) => {
                    let end = rest.iter().position(|token| is(token, ";")).unwrap_or(rest.len());
                    let is_public = before.iter().rev().take(2).any(|token| is(token, "pub"));
                    self.import(Vec::new(), &rest[1..end], is_public);
                    end
                }
                TokenTree::Ident(_) if !before.last().is_some_and(|token| is(token, ".")) => {
                    let path = leading_path(rest);
                    let length = path.len() * 3 - 2;
                    self.used.insert(path);
                    length
                }
                _ => 1,
            };
        }
    }

    /// Notes one tree of a `use`, such as `a::{b, c as d}`, that follows `path`.
    fn import(&mut self, mut path: Path, tree: &[TokenTree], is_public: bool) {
        path.extend(leading_path(tree).into_iter().filter(|name| name != "self"));
        let name = match tree {
            [] => return,
            [.., TokenTree::Group(group)] => {
                for branch in Vec::from_iter(group.stream()).split(|token| is(token, ",")) {
                    self.import(path.clone(), branch, is_public);
                }
                return;
            }
            [.., last] if is(last, "*") => return self.globs.push(path),
            [.., word, alias] if is(word, "as") => alias.to_string(),
            _ => path.last().cloned().unwrap_or_default(),
        };
        if !is_public {
            self.used.insert(path.clone());
        }
        self.imported.insert(name, path);
    }
}

/// The names of `a::b::c` at the start of the tokens.
fn leading_path(mut tokens: &[TokenTree]) -> Path {
    let mut path = Vec::new();
    while let [TokenTree::Ident(name), rest @ ..] = tokens {
        path.push(name.to_string());
        match rest {
            [first, second, rest @ ..] if is(first, ":") && is(second, ":") => tokens = rest,
            _ => break,
        }
    }
    path
}

/// The tokens of one level, without the items that only tests compile.
fn without_tests(code: TokenStream) -> Vec<TokenTree> {
    let ends_item = |token: &TokenTree| {
        is(token, ";")
            || matches!(token, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace)
    };
    let (mut kept, mut tokens) = (Vec::<TokenTree>::new(), code.into_iter());
    while let Some(token) = tokens.next() {
        if kept.last().is_some_and(|last| is(last, "#")) && marks_test(&token) {
            tokens.find(ends_item);
        } else {
            kept.push(token);
        }
    }
    kept
}

fn marks_test(attribute: &TokenTree) -> bool {
    let text = attribute.to_string().replace(' ', "");
    ["[test]", "[tokio::test", "[cfg(test)", "[cfg(all(test,"].iter().any(|it| text.starts_with(it))
}

fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(name) => name == text,
        TokenTree::Punct(mark) => text.chars().eq([mark.as_char()]),
        _ => false,
    }
}
