//! Splits Trino's SQL into words, strings and bracketed, comma-separated groups.

use std::iter::Peekable;
use std::str::Chars;

/// Bounds the recursion on an answer that is not Trino's.
const MAX_DEPTH: usize = 256;

#[derive(Debug, PartialEq)]
pub(super) enum Token {
    /// A keyword, name or number, unquoted and in lower case.
    Word(String),
    Text(String),
    /// What stands in `(...)` or `[...]`, split at its commas.
    Group(Vec<Vec<Token>>),
}

/// Returns `None` if a quote or bracket is unbalanced. Other punctuation is dropped.
pub(super) fn tokenize(sql: &str) -> Option<Vec<Token>> {
    group(&mut sql.chars().peekable(), 0)?.into_iter().next()
}

fn group(chars: &mut Peekable<Chars>, depth: usize) -> Option<Vec<Vec<Token>>> {
    let is_word = |c: &char| c.is_alphanumeric() || *c == '_';
    let (mut items, mut item) = (Vec::new(), Vec::new());
    loop {
        match chars.next() {
            None if depth == 0 => break,
            Some(')' | ']') if depth > 0 => break,
            Some('(' | '[') if depth < MAX_DEPTH => {
                item.push(Token::Group(group(chars, depth + 1)?));
            }
            None | Some('(' | '[' | ')' | ']') => return None,
            Some(',') => items.push(std::mem::take(&mut item)),
            Some('"') => item.push(Token::Word(quoted(chars, '"')?.to_lowercase())),
            Some('\'') => item.push(Token::Text(quoted(chars, '\'')?)),
            Some('U') if chars.next_if_eq(&'&').is_some() => {
                chars.next_if_eq(&'\'')?;
                item.push(Token::Text(unescape(&quoted(chars, '\'')?)?));
            }
            Some(first) if is_word(&first) => {
                let mut word = String::from(first);
                word.extend(std::iter::from_fn(|| chars.next_if(is_word)));
                item.push(Token::Word(word.to_lowercase()));
            }
            Some(_) => {}
        }
    }
    items.push(item);
    Some(items)
}

fn quoted(chars: &mut Peekable<Chars>, quote: char) -> Option<String> {
    let mut text = String::new();
    loop {
        let c = chars.next()?;
        if c == quote && chars.next_if_eq(&quote).is_none() {
            return Some(text);
        }
        text.push(c);
    }
}

/// Decodes the `\\`, `\XXXX` and `\+XXXXXX` of a `U&'...'` string.
fn unescape(escaped: &str) -> Option<String> {
    let (mut text, mut chars) = (String::new(), escaped.chars().peekable());
    while let Some(c) = chars.next() {
        if c != '\\' || chars.next_if_eq(&'\\').is_some() {
            text.push(c);
            continue;
        }
        let length = if chars.next_if_eq(&'+').is_some() { 6 } else { 4 };
        let digits: String = chars.by_ref().take(length).collect();
        text.push(char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?);
    }
    Some(text)
}
