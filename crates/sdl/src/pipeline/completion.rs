//! Holds an input to its pipeline's schema.

use serde_json::{Map, Value};

use super::{InputField, InputSchema, InputType};

impl InputSchema {
    /// The input with its defaults.
    ///
    /// # Errors
    /// Words that complete the sentence "the input …".
    pub fn complete(&self, input: Value) -> Result<Value, String> {
        let fields = &self.fields;
        let is_needed = |field: &&InputField| field.required && field.default.is_null();
        let mut given = match (input, fields.iter().find(is_needed)) {
            (Value::Object(given), _) => given,
            (Value::Null, _) if !fields.is_empty() => Map::new(),
            (other, None) => return Ok(other),
            (_, Some(field)) => return Err(format!("must be a map that has `{}`", field.name)),
        };
        for field @ InputField { name, r#type, default, .. } in fields {
            match (given.get(name).unwrap_or(&Value::Null), *r#type == InputType::Array) {
                (Value::Null, _) if is_needed(&field) => return Err(format!("lacks `{name}`")),
                (Value::Null, _) => given.extend((!default.is_null()).then(|| (name.clone(), default.clone()))),
                (Value::Array(_), true) | (Value::String(_) | Value::Number(_) | Value::Bool(_), false) => {}
                (_, true) => return Err(format!("must have a list as `{name}`")),
                (_, false) => return Err(format!("must have a text as `{name}`")),
            }
        }
        Ok(given.into())
    }
}
