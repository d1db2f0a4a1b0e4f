//! From text to a small tree in which every operator is a call.

mod dialect;
mod literal;
mod lower;
mod source;
mod tokens;
mod tree;

use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use self::source::Source;
pub(crate) use self::tree::{Kind, Syntax};
use crate::error::{Problem, quoted};

impl Syntax {
    pub(crate) fn parse(text: &str) -> Result<Self, Problem> {
        let source = Source(text);
        let mut parser =
            Parser::new(&dialect::Spark).with_tokens_with_locations(tokens::read(source)?);
        let tree = parser.parse_expr().map_err(|error| source.explain(error))?;
        let rest = parser.peek_token();
        if rest.token != Token::EOF {
            let message = format!(
                "unexpected {}; a name with spaces goes in `backticks`",
                quoted(&rest.to_string())
            );
            return Err(Problem::at(source.position(rest.span.start), message));
        }
        lower::lower(&tree, source)
    }
}
