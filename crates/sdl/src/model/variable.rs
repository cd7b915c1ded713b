use super::prelude::*;

words! {
    pub enum VariableType { String = "string", Integer = "integer", Boolean = "boolean", Number = "number" }
}

record! {
    /// A value that `${NAME}` stands for.
    pub struct Variable {
        r#type: VariableType [fold_case()],
        default?: Json,
        description?: String,
        allowed_values?: Vec<Json>,
        required?: bool,
    }
    check = Self::check;
}

impl VariableType {
    pub(crate) fn admits(self, value: &Json) -> bool {
        match self {
            Self::String => value.is_string(),
            Self::Integer => value.is_i64(),
            Self::Boolean => value.is_boolean(),
            Self::Number => value.is_number(),
        }
    }
}

impl Variable {
    /// Whether `allowed_values`, if there are any, has `value`. `1` and `1.0` are one number.
    pub(crate) fn allows(&self, value: &Json) -> bool {
        let is_same = |allowed: &Json| allowed == value || (value.is_number() && allowed.as_f64() == value.as_f64());
        self.allowed_values.is_empty() || self.allowed_values.iter().any(is_same)
    }

    fn check(&self, check: &mut Check<'_>) {
        let message = format!("this is not of the variable's type, `{}`", self.r#type);
        for (index, value) in self.allowed_values.iter().enumerate() {
            check.require(self.r#type.admits(value), &format!("allowed_values/{index}"), &message);
        }
        if !self.default.is_null() {
            check.require(self.r#type.admits(&self.default), "default", &message);
            check.require(
                !check.passed() || self.allows(&self.default),
                "default",
                "the default is not in `allowed_values`",
            );
        }
    }
}
