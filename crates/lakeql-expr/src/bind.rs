//! Resolves names and checks types: from [`Syntax`] to [`Node`].

use arrow_schema::Schema;

use crate::cast::cast;
use crate::context::Context;
use crate::engine::{Call, Node};
use crate::error::{Fallible, Problem, quoted};
use crate::fields::find_field;
use crate::functions;
use crate::syntax::{Kind, Syntax};
use crate::types::Type;

/// Limits the work of an expression. `nullif` and `CASE x` use an argument twice, so nesting them
/// doubles the work at each level.
const MAX_COST: usize = 200_000;

pub(crate) type Alias<'a> = &'a dyn Fn(&[String]) -> Option<Vec<String>>;

pub(crate) struct Binder<'a> {
    schema: &'a Schema,
    context: Context,
    alias: Alias<'a>,
    /// The constants that cannot be computed. A branch that no row takes may hold one.
    failures: Vec<Problem>,
}

impl<'a> Binder<'a> {
    pub(crate) fn new(schema: &'a Schema, context: Context, alias: Alias<'a>) -> Self {
        Self { schema, context, alias, failures: Vec::new() }
    }

    pub(crate) fn bind_result(mut self, syntax: &Syntax) -> Result<Node, Problem> {
        let node = self.bind(syntax)?;
        if let Some(failure) =
            self.failures.into_iter().find(|known| Some(&*known.message) == node.failure())
        {
            return Err(failure);
        }
        if node.ty.is_interval() {
            let message = "an interval cannot be stored; datediff and timestampdiff give a number";
            return Err(Problem::at(syntax.position, message));
        }
        Ok(node)
    }

    fn bind(&mut self, syntax: &Syntax) -> Result<Node, Problem> {
        let here = |message| Problem::at(syntax.position, message);
        let node = match &syntax.kind {
            Kind::Column(path) => self.column(path),
            Kind::Literal(ty, text) => self.literal(*ty, text),
            Kind::Cast { value, to, or_null } => {
                let value = self.bind(value)?;
                cast(self.call(vec![value]).or_null(*or_null), *to)
            }
            Kind::Call(name, args) => {
                let function = functions::find(name).map_err(here)?;
                let mut nodes = Vec::with_capacity(args.len());
                for arg in args {
                    nodes.push(self.bind(arg)?);
                }
                function.compile(self.call(nodes))
            }
        };
        let node = node.map_err(here)?;
        if node.cost > MAX_COST {
            return Err(here(
                "the expression is too complex; split it into several columns".to_owned(),
            ));
        }
        self.failures.extend(node.failure().map(|message| here(message.to_owned())));
        Ok(node)
    }

    fn call(&self, args: Vec<Node>) -> Call {
        Call::new(args, Type::Null, self.context)
    }

    fn literal(&self, ty: Type, text: &str) -> Fallible<Node> {
        if ty == Type::Null {
            return self.call(Vec::new()).null();
        }
        let node = cast(self.call(vec![Node::text(text)]), ty)?;
        match node.failure() {
            Some(_) => Err(format!("{} is not a valid {ty}", quoted(text))),
            None => Ok(node),
        }
    }

    /// Tries the path as written, then under an alias for its longest prefix, then as one name.
    fn column(&self, path: &[String]) -> Fallible<Node> {
        self.source_column(path).or_else(|problem| {
            let dotted = || self.source_column(&[path.join(".")]).ok();
            self.aliased_column(path).or_else(dotted).ok_or(problem)
        })
    }

    fn aliased_column(&self, path: &[String]) -> Option<Node> {
        (1..=path.len()).rev().find_map(|length| {
            let (prefix, fields) = path.split_at(length);
            let source = (self.alias)(prefix)?;
            self.source_column(&[&source, fields].concat()).ok()
        })
    }

    fn source_column(&self, path: &[String]) -> Fallible<Node> {
        let (name, fields) = path.split_first().ok_or("a column needs a name")?;
        let index = find_field(self.schema.fields(), name, "column")?;
        let shape = self.schema.field(index).data_type();
        let ty = Type::from_arrow(shape)?;
        let column =
            Node::input(index, ty, if ty == Type::Nested { shape.clone() } else { ty.to_arrow() });
        fields.iter().try_fold(column, |parent, field| {
            functions::find("[]")?.compile(self.call(vec![parent, Node::text(field)]))
        })
    }
}
