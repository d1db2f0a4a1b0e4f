//! Splits Rust source into its items, as far as a list of their signatures needs.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

const KEYWORDS: [&str; 10] =
    ["fn", "mod", "use", "impl", "struct", "enum", "trait", "type", "static", "const"];

/// An item, a field or a variant.
#[derive(Default)]
pub(crate) struct Item {
    attributes: Vec<String>,
    pub(crate) head: Vec<TokenTree>,
    /// What its closing braces hold.
    pub(crate) body: Option<TokenStream>,
}

pub(crate) fn items(source: TokenStream) -> Vec<Item> {
    split(source, |item, token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            let has_body = !["use", "const", "static"].contains(&item.keyword().as_str());
            item.body = has_body.then(|| group.stream());
            has_body
        }
        token => is(token, ";"),
    })
}

/// The fields of a struct, or the variants of an enum.
pub(crate) fn members(body: TokenStream) -> Vec<Item> {
    split(body, |item, token| is(token, ",") && is_outside_generics(&item.head))
}

fn split(source: TokenStream, ends: impl Fn(&mut Item, &TokenTree) -> bool) -> Vec<Item> {
    let (mut tokens, mut all, mut item) = (source.into_iter(), Vec::new(), Item::default());
    while let Some(token) = tokens.next() {
        if item.head.is_empty() && is(&token, "#") {
            let attribute = tokens.find(|token| !is(token, "!"));
            item.attributes.push(text(attribute.as_slice()));
        } else if ends(&mut item, &token) {
            all.push(std::mem::take(&mut item));
        } else {
            item.head.push(token);
        }
    }
    all.extend((!item.head.is_empty()).then_some(item));
    all
}

fn is(token: &TokenTree, word: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == word
}

/// Whether each `<` among the tokens is closed.
fn is_outside_generics(tokens: &[TokenTree]) -> bool {
    let count = |sign| tokens.iter().filter(|token| is(token, sign)).count();
    let arrows = tokens.windows(2).filter(|pair| is(&pair[0], "-") && is(&pair[1], ">"));
    count("<") + arrows.count() == count(">")
}

impl Item {
    pub(crate) fn is_public(&self) -> bool {
        matches!(&self.head[..], [first, TokenTree::Ident(_), ..] if is(first, "pub"))
    }

    pub(crate) fn keyword(&self) -> String {
        self.keyword_place().map(|place| self.head[place].to_string()).unwrap_or_default()
    }

    fn keyword_place(&self) -> Option<usize> {
        let place =
            self.head.iter().position(|token| KEYWORDS.iter().any(|word| is(token, word)))?;
        let is_const_fn = self.head.get(place + 1).is_some_and(|next| is(next, "fn"));
        Some(place + usize::from(is_const_fn))
    }

    pub(crate) fn is_trait_impl(&self) -> bool {
        self.head.iter().any(|token| is(token, "for"))
    }

    /// Its own name, or that of the type which an `impl` is for.
    pub(crate) fn name(&self) -> String {
        let after_for = self.head.iter().position(|token| is(token, "for"));
        let start = after_for.filter(|_| self.keyword() == "impl").or(self.keyword_place());
        let rest = start.map_or(&[][..], |start| &self.head[start + 1..]);
        let is_name = |place: &usize| {
            matches!(&rest[*place], TokenTree::Ident(word) if word != "dyn")
                && is_outside_generics(&rest[..*place])
        };
        (0..rest.len()).find(is_name).map(|place| rest[place].to_string()).unwrap_or_default()
    }

    /// Its head, without a constant's value and a tuple struct's private fields.
    pub(crate) fn signature(&self) -> String {
        let is_private = |token: &TokenTree| match (self.keyword().as_str(), token) {
            ("const" | "static", _) => is(token, "="),
            ("struct", TokenTree::Group(fields)) => {
                !members(fields.stream()).iter().all(Item::is_public)
            }
            _ => false,
        };
        text(self.head.split(is_private).next().unwrap_or_default())
    }

    pub(crate) fn has_attribute(&self, attribute: &str) -> bool {
        self.attributes.contains(&format!("[{attribute}]"))
    }

    /// Its attributes of these names, each after a space.
    pub(crate) fn attributes_among(&self, names: &[&str]) -> String {
        let is_wanted =
            |text: &&String| names.contains(&text[1..].split(['(', ']']).next().unwrap_or(""));
        self.attributes.iter().filter(is_wanted).map(|text| format!(" #{text}")).collect()
    }
}

/// Tokens on one line, spaced much as rustfmt does. Attributes and `mut` before a name are left out.
pub(crate) fn text(tokens: &[TokenTree]) -> String {
    let (mut line, mut is_joined) = (String::new(), true);
    for token in tokens {
        let word = match token {
            TokenTree::Group(group) => {
                let parts = members(group.stream()).into_iter().map(|part| text(&part.head));
                let inner = Vec::from_iter(parts).join(", ");
                match group.delimiter() {
                    Delimiter::Brace => format!("{{ {inner} }}"),
                    Delimiter::Bracket => format!("[{inner}]"),
                    _ => format!("({inner})"),
                }
            }
            token if line.is_empty() && is(token, "mut") => continue,
            token => token.to_string(),
        };
        let follows_name = line.ends_with(|last: char| last.is_alphanumeric() || last == '>')
            && !line.ends_with("->");
        let is_attached =
            word.starts_with([',', ':', ';', '>']) || follows_name && word.starts_with(['(', '<']);
        if !is_joined && !is_attached {
            line.push(' ');
        }
        line += &word;
        let is_in_sign = matches!(token, TokenTree::Punct(sign) if sign.spacing() == Spacing::Joint && "-':".contains(sign.as_char()));
        is_joined = is_in_sign || line.ends_with(['&', '<', '?']) || line.ends_with("::");
    }
    line.trim_end_matches(',').replace(",>", ">")
}
