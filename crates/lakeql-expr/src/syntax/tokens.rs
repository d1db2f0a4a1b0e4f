//! Spark's lexical rules that sqlparser's tokenizer lacks.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, Word};

use super::dialect::Spark;
use super::literal::unescape;
use super::source::{Source, TOO_DEEP};
use crate::error::Problem;

/// sqlparser builds a chain such as `a + b + ...` in a loop, but drops it by recursion.
const MAX_WORDS_AND_OPERATORS: usize = 5_000;

pub(super) fn read(source: Source<'_>) -> Result<Vec<TokenWithSpan>, Problem> {
    let raw = Tokenizer::new(&Spark, source.0).with_unescape(false).tokenize_with_location();
    let raw = raw.map_err(|error| Problem::at(source.position(error.location), error.message))?;
    let mut tokens = Vec::new();
    for token in raw.into_iter().filter(|token| !matches!(token.token, Token::Whitespace(_))) {
        push(&mut tokens, token);
    }
    demote_uncalled_keywords(&mut tokens);
    let is_data = |token: &Token| {
        matches!(token, Token::Comma | Token::Number(..) | Token::SingleQuotedString(_))
    };
    if let Some(excess) =
        tokens.iter().filter(|token| !is_data(&token.token)).nth(MAX_WORDS_AND_OPERATORS)
    {
        return Err(Problem::at(source.position(excess.span.start), TOO_DEEP));
    }
    let is_select =
        |token: &Token| matches!(token, Token::Word(Word { keyword: Keyword::SELECT, .. }));
    match tokens.iter().find(|token| is_select(&token.token)) {
        Some(select) => Err(Problem::at(
            source.position(select.span.start),
            "SELECT is not allowed: an expression sees one record at a time",
        )),
        None => Ok(tokens),
    }
}

/// Lets a column be named `trim` or `cast`.
fn demote_uncalled_keywords(tokens: &mut [TokenWithSpan]) {
    use Keyword::{CAST, EXTRACT, OVERLAY, SUBSTR, SUBSTRING, TRIM};
    let mut is_called = false;
    for TokenWithSpan { token, .. } in tokens.iter_mut().rev() {
        if let Token::Word(Word {
            keyword: keyword @ (CAST | EXTRACT | OVERLAY | SUBSTR | SUBSTRING | TRIM),
            ..
        }) = token
            && !is_called
        {
            *keyword = Keyword::NoKeyword;
        }
        is_called = *token == Token::LParen;
    }
}

/// Appends a token, or merges it into the one before.
fn push(tokens: &mut Vec<TokenWithSpan>, next: TokenWithSpan) {
    let touches = tokens.last().is_some_and(|last| last.span.end == next.span.start);
    let token = match (tokens.last_mut().map(|last| &mut last.token), next.token) {
        (Some(Token::Number(digits, _)), Token::Word(suffix))
            if touches && suffix.quote_style.is_none() =>
        {
            digits.push_str(&suffix.value);
            None
        }
        (last, Token::SingleQuotedString(body)) => string(last, touches, body, '\''),
        (last, Token::DoubleQuotedString(body)) => string(last, touches, body, '"'),
        (last, Token::Word(word)) => Some(adjust_word(word, last == Some(&mut Token::Period))),
        (_, token) => Some(token),
    };
    tokens.extend(token.map(|token| TokenWithSpan::new(token, next.span)));
}

/// The token for a string, unless it completes `r'...'` or continues `'a' 'b'`.
fn string(last: Option<&mut Token>, touches: bool, body: String, quote: char) -> Option<Token> {
    let is_raw_mark = |token: &Token| token.to_string().eq_ignore_ascii_case("r");
    match last {
        Some(Token::SingleQuotedString(start)) => start.push_str(&unescape(&body, quote)),
        Some(last) if touches && is_raw_mark(last) => *last = Token::SingleQuotedString(body),
        _ => return Some(Token::SingleQuotedString(unescape(&body, quote))),
    }
    None
}

fn adjust_word(mut word: Word, is_field: bool) -> Token {
    if word.quote_style.is_some() {
        word.value = word.value.replace("``", "`");
    } else if word.value.eq_ignore_ascii_case("timestamp_ltz") && !is_field {
        word.keyword = Keyword::TIMESTAMP;
    }
    match word.keyword {
        _ if is_field => word.keyword = Keyword::NoKeyword,
        // sqlparser's own DIV clones its left side, recursively, at each step of a chain.
        Keyword::DIV => return Token::CustomBinaryOperator(word.value),
        // Spark has no special syntax for these.
        Keyword::CEIL
        | Keyword::FLOOR
        | Keyword::ARRAY
        | Keyword::STRUCT
        | Keyword::CONVERT
        | Keyword::EXISTS => {
            word.keyword = Keyword::NoKeyword;
        }
        _ => {}
    }
    Token::Word(word)
}
