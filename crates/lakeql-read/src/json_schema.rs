//! Column types from a JSON Schema.

use arrow_schema::{DataType, Fields};
use serde_json::{Map, Value, json};

use crate::error::{OptionError, ReadError};
use crate::limits::{MAX_COLUMNS, MAX_DEPTH};
use crate::shape::Shape;
use crate::types::{TypeOrigin, instant, list_of};

/// The shape of the records that `schema` describes, or of an array of them.
pub(crate) fn record_shape(schema: &Value) -> Result<Shape, ReadError> {
    let mut walk = Walk { root: schema, steps: 0 };
    let mut shape = walk.shape(schema, "", 0)?;
    if let Some(item) = shape.item.take() {
        shape = *item;
    }
    if shape.members.is_empty() {
        return Err(invalid("", "it must describe an object with `properties`"));
    }
    Ok(shape)
}

fn invalid(path: &str, why: &str) -> ReadError {
    OptionError::JsonSchema { column: path.to_owned(), problem: why.to_owned() }.into()
}

/// Makes `schema` demand `more` too.
fn also(schema: &mut Value, more: Value) {
    *schema = json!({ "allOf": [schema.take(), more] });
}

struct Walk<'a> {
    root: &'a Value,
    /// References can multiply a small schema without limit.
    steps: usize,
}

impl<'a> Walk<'a> {
    /// Counts a step, and returns what `schema` refers to, if it is a reference.
    fn step(
        &mut self,
        schema: &Value,
        path: &str,
        depth: usize,
    ) -> Result<Option<&'a Value>, ReadError> {
        self.steps += 1;
        if depth > MAX_DEPTH || self.steps > 4 * MAX_COLUMNS {
            return Err(invalid(path, "it refers to itself, or is too large"));
        }
        let Some(reference) = schema["$ref"].as_str() else { return Ok(None) };
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        target.map(Some).ok_or_else(|| invalid(path, "`$ref` must point into this schema"))
    }

    /// Gathers the keywords of a schema, of what it refers to, and of the parts in its `allOf`.
    fn combine(
        &mut self,
        schema: &Value,
        combined: &mut Map<String, Value>,
        path: &str,
        depth: usize,
    ) -> Result<(), ReadError> {
        if let Some(target) = self.step(schema, path, depth)? {
            self.combine(target, combined, path, depth + 1)?;
        }
        for part in schema["allOf"].as_array().into_iter().flatten() {
            self.combine(part, combined, path, depth + 1)?;
        }
        for (key, value) in schema.as_object().into_iter().flatten() {
            match (key.as_str(), combined.get_mut(key), value.clone()) {
                ("allOf" | "$ref", ..) => {}
                ("properties", Some(Value::Object(all)), Value::Object(more)) => {
                    for (name, property) in more {
                        also(all.entry(name).or_insert(json!({})), property);
                    }
                }
                ("items", Some(earlier), more) => also(earlier, more),
                ("required", Some(Value::Array(all)), Value::Array(more)) => all.extend(more),
                (.., value) => _ = combined.insert(key.clone(), value),
            }
        }
        Ok(())
    }

    fn shape(&mut self, schema: &Value, path: &str, depth: usize) -> Result<Shape, ReadError> {
        if self.step(schema, path, depth)?.is_some() || schema["allOf"].is_array() {
            let mut combined = Map::new();
            self.combine(schema, &mut combined, path, depth)?;
            return self.shape(&combined.into(), path, depth + 1);
        }
        // Beside a type, choices only add constraints.
        let is_typed = !schema["type"].is_null() || schema["properties"].is_object();
        if !is_typed
            && let Some(choices) = ["anyOf", "oneOf"].iter().find_map(|key| schema[key].as_array())
        {
            let others: Vec<_> = choices.iter().filter(|choice| choice["type"] != "null").collect();
            let [only] = others[..] else { return Ok(Shape::default()) };
            let mut shape = self.shape(only, path, depth + 1)?;
            shape.rules.not_null &= choices.len() == 1;
            return Ok(shape);
        }

        let mut names: Vec<&str> = match &schema["type"] {
            Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
            Value::String(name) => vec![name],
            _ if schema["properties"].is_object() => vec!["object"],
            _ => return Ok(Shape::default()),
        };
        let mut shape = Shape::default();
        shape.rules.not_null = !names.contains(&"null") && schema["nullable"] != true;
        names.retain(|name| *name != "null");
        let data_type = match (&names[..], schema["format"].as_str()) {
            (["string"], Some("date")) => DataType::Date32,
            (["string"], Some("date-time")) => instant(),
            (["string"], _) => DataType::Utf8,
            (["integer"], _) => DataType::Int64,
            (["number"] | ["integer", "number"] | ["number", "integer"], _) => DataType::Float64,
            (["boolean"], _) => DataType::Boolean,
            (["object"], _) if schema["properties"].as_object().is_some_and(|p| !p.is_empty()) => {
                self.add_members(&mut shape, schema, path, depth)?;
                DataType::Struct(Fields::empty())
            }
            (["array"], _) => {
                shape.item = Some(Box::new(self.shape(&schema["items"], path, depth + 1)?));
                list_of(DataType::Utf8)
            }
            ([name], _) if *name != "object" => {
                return Err(invalid(path, &format!("{name:?} is not a type")));
            }
            // Free-form objects and unions keep their JSON text.
            _ => {
                shape.fixed = Some((DataType::Utf8.into(), TypeOrigin::User));
                return Ok(shape);
            }
        };
        shape.fixed = Some((data_type.into(), TypeOrigin::Schema));
        Ok(shape)
    }

    fn add_members(
        &mut self,
        shape: &mut Shape,
        schema: &Value,
        path: &str,
        depth: usize,
    ) -> Result<(), ReadError> {
        let properties = || schema["properties"].as_object().into_iter().flatten();
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        shape.rules.no_other_members =
            schema["additionalProperties"] == false && schema["patternProperties"].is_null();
        shape.places(properties().map(|(name, _)| name.as_str()), 0);
        for (member, (name, property)) in shape.members.iter_mut().zip(properties()) {
            member.shape = self.shape(property, &dotted(path, name), depth + 1)?;
        }
        for place in shape.places(required.iter().filter_map(Value::as_str), 0) {
            shape.members[place].shape.rules.required = true;
        }
        Ok(())
    }
}

fn dotted(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}.{name}") }
}
