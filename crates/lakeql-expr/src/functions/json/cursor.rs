//! Reads JSON as Spark's parser does, which also takes single quotes and raw control characters.
//!
//! Every method returns `None` for text that is not valid.

use std::borrow::Cow;

use lakeql_partition::float_text;

const MAX_DEPTH: usize = 256;

pub(super) struct Cursor<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(json: &'a str) -> Self {
        Self { rest: json, depth: 0 }
    }

    /// The first byte of the next token.
    pub(super) fn peek(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r']);
        self.rest.bytes().next()
    }

    fn take(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.rest = &self.rest[1..])
    }

    /// Reads an array. `visit` must read one value each time.
    pub(super) fn elements(&mut self, visit: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.sequence(*b"[]", visit)
    }

    /// Reads an object. `visit` is given each name, and must read its value.
    pub(super) fn members(
        &mut self,
        mut visit: impl FnMut(&mut Self, &str) -> Option<()>,
    ) -> Option<()> {
        self.sequence(*b"{}", |cursor| {
            let name = cursor.string()?;
            cursor.take(b':')?;
            visit(cursor, &name)
        })
    }

    fn sequence(
        &mut self,
        [open, close]: [u8; 2],
        mut visit: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.take(open).filter(|()| self.depth < MAX_DEPTH)?;
        self.depth += 1;
        if self.peek()? != close {
            visit(self)?;
            while self.take(b',').is_some() {
                visit(self)?;
            }
        }
        self.depth -= 1;
        self.take(close)
    }

    pub(super) fn string(&mut self) -> Option<Cow<'a, str>> {
        let quote = self.peek().filter(|byte| matches!(byte, b'"' | b'\''))?;
        self.take(quote)?;
        let mut text = Cow::Borrowed("");
        loop {
            let end = self.rest.bytes().position(|byte| byte == quote || byte == b'\\')?;
            let is_closed = self.rest.as_bytes()[end] == quote;
            text += &self.rest[..end];
            self.rest = &self.rest[end + 1..];
            if is_closed {
                return Some(text);
            }
            let escaped = self.escaped()?;
            text.to_mut().push(escaped);
        }
    }

    /// The character that follows a backslash. Half a surrogate pair becomes U+FFFD.
    fn escaped(&mut self) -> Option<char> {
        let (letter, rest) = self.rest.split_at_checked(1)?;
        self.rest = rest;
        match letter {
            "\"" | "'" | "\\" | "/" => letter.parse().ok(),
            "b" => Some('\u{8}'),
            "f" => Some('\u{c}'),
            "n" => Some('\n'),
            "r" => Some('\r'),
            "t" => Some('\t'),
            "u" => {
                let (first, rest) = code_unit(self.rest)?;
                let second = rest.strip_prefix("\\u").and_then(code_unit);
                let units = [first, second.map_or(0, |(unit, _)| unit)];
                let character =
                    char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
                self.rest = if character.len_utf16() == 2 { second?.1 } else { rest };
                Some(character)
            }
            _ => None,
        }
    }

    /// A number, `true`, `false` or `null`.
    fn word(&mut self) -> Option<&'a str> {
        let is_end = |byte: u8| !byte.is_ascii_alphanumeric() && !b"+-.".contains(&byte);
        let end = self.rest.bytes().position(is_end).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest;
        (matches!(word, "true" | "false" | "null") || is_number(word)).then_some(word)
    }

    pub(super) fn skip(&mut self) -> Option<()> {
        match self.peek()? {
            b'{' => self.members(|cursor, _| cursor.skip()),
            b'[' => self.elements(Self::skip),
            b'"' | b'\'' => self.string().map(drop),
            _ => self.word().map(drop),
        }
    }

    /// Appends the next value with no spaces. A number with a fraction is printed as a double.
    pub(super) fn copy(&mut self, out: &mut String) -> Option<()> {
        let separate = |out: &mut String| out.extend((!out.ends_with(['[', '{'])).then_some(','));
        match self.peek()? {
            b'{' => {
                out.push('{');
                self.members(|cursor, name| {
                    separate(out);
                    push_quoted(out, name);
                    out.push(':');
                    cursor.copy(out)
                })?;
                out.push('}');
            }
            b'[' => {
                out.push('[');
                self.elements(|cursor| {
                    separate(out);
                    cursor.copy(out)
                })?;
                out.push(']');
            }
            b'"' | b'\'' => push_quoted(out, &self.string()?),
            _ => push_word(out, self.word()?),
        }
        Some(())
    }
}

fn code_unit(text: &str) -> Option<(u16, &str)> {
    let (digits, rest) = text.split_at_checked(4).filter(|_| !text.starts_with('+'))?;
    Some((u16::from_str_radix(digits, 16).ok()?, rest))
}

fn is_number(word: &str) -> bool {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    let exponent = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    [whole, fraction, exponent].into_iter().all(is_digits)
        && (whole == "0" || !whole.starts_with('0'))
}

fn push_word(out: &mut String, word: &str) {
    match word.parse::<f64>().ok().filter(|_| word.contains(['.', 'e', 'E'])) {
        Some(number) if number.is_finite() => out.push_str(&float_text(number)),
        Some(infinite) => push_quoted(out, &float_text(infinite)),
        None => out.push_str(if word == "-0" { "0" } else { word }),
    }
}

fn push_quoted(out: &mut String, text: &str) {
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(character.escape_default()),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            ..' ' => out.push_str(&format!("\\u{:04X}", u32::from(character))),
            _ => out.push(character),
        }
    }
    out.push('"');
}
