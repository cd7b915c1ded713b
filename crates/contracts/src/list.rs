//! Lists whose length or distinctness RAES prescribes.

use std::{borrow::Cow, ops::Deref};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use crate::{
    InvalidDocument, Text,
    strict::{all_distinct, require},
};

/// A list with at least one item.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<T>")]
pub struct NonEmpty<T>(Vec<T>);

/// A list that repeats no item and has at least `LEAST`. It keeps its order.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<T>")]
pub struct Distinct<T: Ord, const LEAST: usize = 0>(Vec<T>);

/// Distinct names.
pub type Names = Distinct<Text>;

/// Distinct names, at least one.
pub type SomeNames = Distinct<Text, 1>;

impl<T> NonEmpty<T> {
    pub fn of(item: T) -> Self {
        Self(vec![item])
    }
}

impl<T: Ord> Default for Distinct<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> TryFrom<Vec<T>> for NonEmpty<T> {
    type Error = InvalidDocument;

    fn try_from(items: Vec<T>) -> Result<Self, InvalidDocument> {
        require(!items.is_empty(), "", "expected at least one item").map(|()| Self(items))
    }
}

impl<T: Ord, const LEAST: usize> TryFrom<Vec<T>> for Distinct<T, LEAST> {
    type Error = InvalidDocument;

    fn try_from(items: Vec<T>) -> Result<Self, InvalidDocument> {
        require(items.len() >= LEAST, "", "there are too few items")?;
        require(all_distinct(&items), "", "an item is repeated").map(|()| Self(items))
    }
}

impl<T> Deref for NonEmpty<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Ord, const LEAST: usize> Deref for Distinct<T, LEAST> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: JsonSchema> JsonSchema for NonEmpty<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("NonEmpty<{}>", T::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        list_schema(generator.subschema_for::<T>(), 1, false)
    }
}

impl<T: Ord + JsonSchema, const LEAST: usize> JsonSchema for Distinct<T, LEAST> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Distinct<{}, {LEAST}>", T::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        list_schema(generator.subschema_for::<T>(), LEAST, true)
    }
}

fn list_schema(item: Schema, least: usize, distinct: bool) -> Schema {
    schemars::json_schema!({ "type": "array", "items": item, "minItems": least, "uniqueItems": distinct })
}
