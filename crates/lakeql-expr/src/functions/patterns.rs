//! LIKE, and Java's regular expressions.

use std::sync::Arc;

use arrow_schema::{DataType, Field};
use fancy_regex::{Captures, Match, Regex};

use super::function::Function;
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
    Regex::new(regex).map_err(|error| format!("invalid regular expression: {error}"))
}

/// Look-around and back-references run under a limit on backtracking.
fn gave_up(error: fancy_regex::Error) -> String {
    format!("the regular expression is too costly on this text: {error}")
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
            ('G' | 'K', _) => {
                return Err(format!("invalid regular expression: \\{letter} is not supported"));
            }
            ('Q', _) => {
                let (literal, after) = rest.split_once("\\E").unwrap_or((rest, ""));
                rest = after;
                fancy_regex::escape(literal).into_owned()
            }
            _ if letter.is_ascii_alphanumeric() => format!("\\{letter}"),
            _ => format!("\\x{{{:x}}}", u32::from(letter)),
        };
    }
    compile(&(regex + rest))
}

fn like_regex(pattern: &str, escape: &str, flags: &str) -> Fallible<String> {
    let escape: char = escape.parse().map_err(|_| "ESCAPE takes one character")?;
    let literal = |c: char| fancy_regex::escape(c.encode_utf8(&mut [0; 4])).into_owned();
    let bad_escape =
        || format!("in {}, the escape character must come before %, _ or itself", quoted(pattern));
    let mut regex = format!("{flags}^");
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        regex += &match c {
            _ if c == escape => literal(
                chars.next().filter(|c| [escape, '%', '_'].contains(c)).ok_or_else(bad_escape)?,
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
    call.map(move |row| Ok(regex.get(row)?.is_match(row.text(0)).map_err(gave_up)?.into()))
}

fn group<'a>(captures: &Captures<'a, str>, index: i64) -> Fallible<&'a str> {
    let groups = captures.len() - 1;
    let index = usize::try_from(index).ok().filter(|index| *index <= groups);
    let index =
        index.ok_or_else(|| format!("the regular expression has only the groups 0 to {groups}"))?;
    Ok(captures.get(index).map_or("", |found| found.as_str()))
}

fn extract(call: Call) -> Fallible<Node> {
    let regex = call.prepare(1, java_regex)?;
    call.map(move |row| {
        let captures = regex.get(row)?.captures(row.text(0)).map_err(gave_up)?;
        Ok(captures.map_or(Ok(""), |captures| group(&captures, row.int(2)))?.into())
    })
}

/// Unlike `find_iter`, Java finds an empty match right after another match.
fn java_matches<'a>(regex: &Regex, text: &'a str) -> Fallible<Vec<Match<'a>>> {
    let (mut matches, mut start) = (Vec::new(), 0);
    while start <= text.len()
        && let Some(found) = regex.find_from_pos(text, start).map_err(gave_up)?
    {
        start = found.end();
        if found.range().is_empty() {
            start += text[start..].chars().next().map_or(1, char::len_utf8);
        }
        matches.push(found);
    }
    Ok(matches)
}

fn replace(call: Call) -> Fallible<Node> {
    let regex = call.prepare(1, java_regex)?;
    call.map(move |row| {
        let (text, regex, replacement) = (row.text(0), regex.get(row)?, row.text(2));
        let is_plain = !replacement.contains(['$', '\\']);
        let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
        for found in java_matches(&regex, text)? {
            result += &text[copied..found.start()];
            copied = found.end();
            if is_plain {
                result += replacement;
            } else if let Some(captures) =
                regex.captures_from_pos(text, found.start()).map_err(gave_up)?
            {
                expand(replacement, &captures, &mut result)?;
            }
        }
        Ok((result + &text[copied..]).into())
    })
}

/// Appends a replacement, in which `$1` and `${name}` are groups and a backslash escapes.
fn expand(replacement: &str, captures: &Captures<'_, str>, result: &mut String) -> Fallible<()> {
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
        let is_cut = |found: &Match<'_>| {
            found.end() > 0 && (found.start() < text.len() || !row.text(1).is_empty())
        };
        let (mut parts, mut start) = (Vec::new(), 0);
        for found in java_matches(&regex, text)?.into_iter().filter(is_cut).take(max_cuts) {
            parts.push(&text[start..found.start()]);
            start = found.end();
        }
        parts.push(&text[start..]);
        Ok(Value::Texts(parts))
    })
}
