use std::collections::HashSet;

use crate::model::prelude::*;

words! {
    pub enum ArgumentType {
        String = "string", Integer = "integer", Number = "number", Boolean = "boolean", Reference = "reference",
    }

    pub enum ArgumentCardinality { One = "one", Many = "many" }

    pub enum ArgumentNormalization { Identity = "identity", Trim = "trim" }

    /// What happens when an argument is not given.
    pub enum ArgumentOmission { Reject = "reject", UseDefault = "use_default", Omit = "omit" }
}

record! {
    /// A value that a participant passes to an action.
    pub struct ActionArgument {
        value_type: ArgumentType,
        cardinality: ArgumentCardinality = ArgumentCardinality::One,
        /// One value, or a list of them if the cardinality is `many`.
        default?: Option<Json>,
        allowed_values?: Vec<Json>,
        minimum?: Option<f64>,
        maximum?: Option<f64>,
        min_length?: Option<i64> [min(0)],
        max_length?: Option<i64> [min(0)],
        min_items?: Option<i64> [min(0)],
        max_items?: Option<i64> [min(0)],
        unique_items: bool = true,
        normalization: ArgumentNormalization,
        normalization_disclosure_ref: String [non_blank()],
        omission: ArgumentOmission,
        omission_disclosure_ref: String [non_blank()],
        default_disclosure_ref?: Option<String> [non_blank()],
        loss_disclosure_ref: String [non_blank()],
    }
    check = Self::check;
}

impl ActionArgument {
    fn check(&mut self, check: &mut Check<'_>) {
        if self.normalization == ArgumentNormalization::Trim {
            let message = "a reference cannot be trimmed";
            check.require(self.value_type != ArgumentType::Reference, "normalization", message);
            self.allowed_values.iter_mut().chain(&mut self.default).for_each(trim);
        }
        let is_numeric = matches!(self.value_type, ArgumentType::Integer | ArgumentType::Number);
        let is_text = matches!(self.value_type, ArgumentType::String | ArgumentType::Reference);
        let is_many = self.cardinality == ArgumentCardinality::Many;
        check_bounds(check, [("minimum", self.minimum), ("maximum", self.maximum)], is_numeric, "a number");
        check_bounds(check, [("min_length", self.min_length), ("max_length", self.max_length)], is_text, "text");
        check_bounds(check, [("min_items", self.min_items), ("max_items", self.max_items)], is_many, "`many` values");

        check.distinct("allowed_values", "value", self.allowed_values.iter().map(Some));
        for (index, value) in self.allowed_values.iter().enumerate() {
            check.require(self.admits(value), &format!("allowed_values/{index}"), MISFIT);
        }
        let is_used = self.omission == ArgumentOmission::UseDefault;
        check.require(
            self.default.is_some() == is_used && self.default_disclosure_ref.is_some() == is_used,
            "omission",
            "`omission: use_default`, `default` and `default_disclosure_ref` go together",
        );
        match &self.default {
            Some(Json::Array(values)) if is_many => self.check_defaults(values, check),
            Some(_) if is_many => _ = check.refuse("default", "the default of `many` values must be a list"),
            Some(value) => self.check_defaults(std::slice::from_ref(value), check),
            None => {}
        }
    }

    fn check_defaults(&self, values: &[Json], check: &mut Check<'_>) {
        let message = "the default must have between `min_items` and `max_items` values";
        check.require(within(values.len() as i64, self.min_items, self.max_items), "default", message);
        if self.unique_items {
            check.distinct("default", "value", values.iter().map(Some));
        }
        let allowed: HashSet<_> = self.allowed_values.iter().collect();
        for (index, value) in values.iter().enumerate() {
            let path = format!("default/{index}");
            check.require(self.admits(value), &path, MISFIT);
            check.require(allowed.is_empty() || allowed.contains(value), &path, "this is not in `allowed_values`");
        }
    }

    fn admits(&self, value: &Json) -> bool {
        let in_range = || value.as_f64().is_some_and(|number| within(number, self.minimum, self.maximum));
        match (self.value_type, value) {
            (ArgumentType::String | ArgumentType::Reference, Json::String(text)) => {
                within(text.chars().count() as i64, self.min_length, self.max_length)
            }
            (ArgumentType::Integer, Json::Number(number)) => !number.is_f64() && in_range(),
            (ArgumentType::Number, Json::Number(_)) => in_range(),
            (ArgumentType::Boolean, Json::Bool(_)) => true,
            _ => false,
        }
    }
}

const MISFIT: &str = "this value is not of the argument's type, or is outside its bounds";

fn trim(value: &mut Json) {
    match value {
        Json::String(text) => *text = text.trim().to_owned(),
        Json::Array(values) => values.iter_mut().for_each(trim),
        _ => {}
    }
}

fn within<T: PartialOrd>(value: T, least: Option<T>, most: Option<T>) -> bool {
    least.is_none_or(|least| value >= least) && most.is_none_or(|most| value <= most)
}

fn check_bounds<T: PartialOrd + Copy>(check: &mut Check<'_>, bounds: [(&str, Option<T>); 2], applies: bool, to: &str) {
    for (field, bound) in bounds {
        check.require(applies || bound.is_none(), field, &format!("`{field}` is only for an argument that takes {to}"));
    }
    if let [(lower, Some(least)), (upper, Some(most))] = bounds {
        check.require(least <= most, lower, &format!("`{lower}` is more than `{upper}`"));
    }
}
