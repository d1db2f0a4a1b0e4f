//! LIKE, and Java's regular expressions as far as the `regex` crate can run them.

use std::sync::Arc;

use arrow_schema::{DataType, Field};
use regex::{Captures, Regex};

use super::Function;
use crate::engine::{Call, Node, Value};
use crate::error::{Fallible, quoted};
use crate::types::Type;

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = &[
    Function("text [NOT] LIKE pattern [ESCAPE 'c'], like(text: string, pattern: string, escape: string = '\\') -> boolean",
        "Whether the whole text matches, where `%` is any text and `_` is any character.",
        |call| like(call, "(?s)")),
    Function("text [NOT] ILIKE pattern [ESCAPE 'c'], ilike(text: string, pattern: string, escape: string = '\\') -> boolean",
        "The same, ignoring case.",
        |call| like(call, "(?si)")),
    Function("text [NOT] RLIKE regex, rlike, regexp, regexp_like(text: string, regex: string) -> boolean",
        "Whether some part of the text matches.",
        |call| matches(call, java_regex)),
    Function("regexp_extract(text: string, regex: string, group: int = 1) -> string",
        "A group of the first match, or empty text. Group 0 is the whole match.",
        extract),
    Function("regexp_replace(text: string, regex: string, replacement: string) -> string",
        "Replaces each match. `$1` stands for a group.",
        replace),
    Function("split(text: string, regex: string, limit: int = -1) -> array of string",
        "The parts between matches: at most `limit`, if that is positive.",
        split),
];

fn compile(regex: &str) -> Fallible<Regex> {
    Regex::new(regex).map_err(|error| {
        let error = error.to_string();
        let reason = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("invalid regular expression: {reason}")
    })
}

/// Java's shorthand classes are ASCII, and it has `\Q...\E` and POSIX names.
fn java_regex(java: &str) -> Fallible<Regex> {
    const POSIX: [&str; 10] =
        ["Alpha", "Alnum", "Digit", "Lower", "Upper", "Punct", "Space", "Blank", "XDigit", "ASCII"];
    let mut regex = String::new();
    let mut rest = java;
    while let Some((before, escaped)) = rest.split_once('\\') {
        regex += before;
        let mut chars = escaped.chars();
        let letter = chars.next().ok_or("invalid regular expression: it ends in a backslash")?;
        rest = chars.as_str();
        let class = |name: &str| {
            format!("[[:{}{}:]]", if letter.is_uppercase() { "^" } else { "" }, name.to_lowercase())
        };
        let braced = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        regex += &match (letter, braced) {
            ('d' | 'D', _) => class("digit"),
            ('w' | 'W', _) => class("word"),
            ('s' | 'S', _) => class("space"),
            ('p' | 'P', Some((name, after))) if POSIX.contains(&name) => {
                rest = after;
                class(name)
            }
            ('Q', _) => {
                let (literal, after) = rest.split_once("\\E").unwrap_or((rest, ""));
                rest = after;
                regex::escape(literal)
            }
            _ if letter.is_ascii_alphanumeric() => format!("\\{letter}"),
            _ => format!("\\x{{{:x}}}", u32::from(letter)),
        };
    }
    compile(&(regex + rest))
}

fn like_regex(pattern: &str, escape: &str, flags: &str) -> Fallible<String> {
    let escape: char = escape.parse().map_err(|_| "ESCAPE takes one character")?;
    let literal = |c: char| regex::escape(c.encode_utf8(&mut [0; 4]));
    let mut regex = format!("{flags}^");
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        regex += &match c {
            _ if c == escape => literal(
                chars.next().filter(|c| [escape, '%', '_'].contains(c)).ok_or_else(|| {
                    format!(
                        "in {}, the escape character must come before %, _ or itself",
                        quoted(pattern)
                    )
                })?,
            ),
            '%' => ".*".into(),
            '_' => ".".into(),
            _ => literal(c),
        };
    }
    Ok(regex + "$")
}

fn like(call: Call, flags: &'static str) -> Fallible<Node> {
    let translate = call.with_args(&call.args[1..]).returning(Type::String);
    let regex =
        translate.map(move |row| Ok(like_regex(row.text(0), row.text(1), flags)?.into()))?;
    matches(call.with_args([call.args[0].clone(), regex]), compile)
}

fn matches(call: Call, compile: fn(&str) -> Fallible<Regex>) -> Fallible<Node> {
    let regex = call.prepare(1, compile)?;
    call.map(move |row| Ok(regex.get(row)?.is_match(row.text(0)).into()))
}

fn group<'a>(captures: &Captures<'a>, index: i64) -> Fallible<&'a str> {
    let groups = captures.len() - 1;
    let index = usize::try_from(index).ok().filter(|index| *index <= groups);
    let index =
        index.ok_or_else(|| format!("the regular expression has only the groups 0 to {groups}"))?;
    Ok(captures.get(index).map_or("", |found| found.as_str()))
}

fn extract(call: Call) -> Fallible<Node> {
    let regex = call.prepare(1, java_regex)?;
    call.map(move |row| {
        let captures = regex.get(row)?.captures(row.text(0));
        Ok(captures.map_or(Ok(""), |captures| group(&captures, row.int(2)))?.into())
    })
}

/// Unlike the `regex` crate, Java finds an empty match right after another match.
fn java_matches<'a>(regex: &Regex, text: &'a str) -> impl Iterator<Item = regex::Match<'a>> {
    std::iter::successors(regex.find(text), move |last| {
        let step = if last.is_empty() { text[last.end()..].chars().next()?.len_utf8() } else { 0 };
        regex.find_at(text, last.end() + step)
    })
}

fn replace(call: Call) -> Fallible<Node> {
    let regex = call.prepare(1, java_regex)?;
    call.map(move |row| {
        let (text, regex, replacement) = (row.text(0), regex.get(row)?, row.text(2));
        let is_plain = !replacement.contains(['$', '\\']);
        let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
        for found in java_matches(&regex, text) {
            result += &text[copied..found.start()];
            copied = found.end();
            if is_plain {
                result += replacement;
            } else if let Some(captures) = regex.captures_at(text, found.start()) {
                expand(replacement, &captures, &mut result)?;
            }
        }
        Ok((result + &text[copied..]).into())
    })
}

/// Appends a replacement, in which `$1` and `${name}` are groups and a backslash escapes.
fn expand(replacement: &str, captures: &Captures<'_>, result: &mut String) -> Fallible<()> {
    let invalid = || {
        format!(
            "invalid replacement {}; a literal $ or \\ needs a \\ before it",
            quoted(replacement)
        )
    };
    let mut chars = replacement.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' => result.push(chars.next().ok_or_else(invalid)?),
            '$' if chars.next_if_eq(&'{').is_some() => {
                let name: String = chars.by_ref().take_while(|c| *c != '}').collect();
                result.extend(captures.name(&name).map(|found| found.as_str()));
            }
            '$' => {
                let mut index = chars.next().and_then(|c| c.to_digit(10)).ok_or_else(invalid)?;
                while let Some(longer) =
                    chars.peek().and_then(|c| Some(index * 10 + c.to_digit(10)?))
                    && (longer as usize) < captures.len()
                {
                    index = longer;
                    chars.next();
                }
                *result += group(captures, index.into())?;
            }
            _ => result.push(c),
        }
    }
    Ok(())
}

fn split(call: Call) -> Fallible<Node> {
    let regex = call.prepare(1, java_regex)?;
    let shape = DataType::List(Arc::new(Field::new_list_field(DataType::Utf8, true)));
    call.returning_shape(Type::Nested, shape).map(move |row| {
        let (text, regex) = (row.text(0), regex.get(row)?);
        let max_cuts = usize::try_from(row.int(2) - 1).unwrap_or(usize::MAX);
        let is_cut = |found: &regex::Match<'_>| {
            found.end() > 0 && (found.start() < text.len() || !row.text(1).is_empty())
        };
        let (mut parts, mut start) = (Vec::new(), 0);
        for found in java_matches(&regex, text).filter(is_cut).take(max_cuts) {
            parts.push(&text[start..found.start()]);
            start = found.end();
        }
        parts.push(&text[start..]);
        Ok(Value::Texts(parts))
    })
}
