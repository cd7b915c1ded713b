//! The settings that an experiment may give a backend or a participant's implementation.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{
    Distinct, Names, Text,
    record::record,
    strict::{Checked, all_distinct, require},
    vocabulary::constant,
};

constant!(Literal = "literal");

crate::vocabulary! {
    #[non_exhaustive]
    pub enum SettingType {
        String = "string",
        Integer = "integer",
        Number = "number",
        Boolean = "boolean",
        Null = "null",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum SettingForm { Literal = "literal", SecretReference = "secret-reference" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Sensitivity { Public = "public", Internal = "internal", Restricted = "restricted", Secret = "secret" }
}

record! {
    /// A manifest's `configuration_registry`.
    pub struct ConfigurationRegistry where validate {
        pub owner: RegistryOwner,
        pub targets: BTreeMap<Text, Setting>,
    }

    /// The contract that defines the settings, and what validates them.
    pub struct RegistryOwner {
        pub contract_id: Text,
        pub contract_version: Text,
        pub validator_id: Text,
        pub validator_version: Text,
    }

    /// One value that an experiment may set.
    pub struct Setting where validate {
        pub target_id: Text,
        pub value_type: SettingType,
        #[serde(default)]
        pub aliases: Names,
        pub allowed_value_kinds: Distinct<SettingForm, 1>,
        pub sensitivity: Sensitivity,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub default: Option<SettingDefault>,
    }

    pub struct SettingDefault {
        kind: Literal,
        pub value: Value,
    }
}

impl ConfigurationRegistry {
    fn validate(&self) -> Checked {
        let named = !self.targets.is_empty() && self.targets.iter().all(|(name, setting)| *name == setting.target_id);
        require(named, "targets", "expected at least one, each under its id")?;
        let aliases = self.targets.values().flat_map(|setting| &*setting.aliases);
        require(all_distinct(self.targets.keys().chain(aliases)), "targets", "an id or an alias is repeated")
    }
}

impl Setting {
    fn validate(&self) -> Checked {
        let literal = self.allowed_value_kinds.contains(&SettingForm::Literal);
        require(
            !literal || self.sensitivity != Sensitivity::Secret,
            "allowed_value_kinds",
            "a secret is never a literal",
        )?;
        let Some(SettingDefault { value, .. }) = &self.default else { return Ok(()) };
        let typed = match self.value_type {
            SettingType::String => value.is_string(),
            SettingType::Integer => value.is_number() && !value.is_f64(),
            SettingType::Number => value.is_number(),
            SettingType::Boolean => value.is_boolean(),
            SettingType::Null => value.is_null(),
        };
        require(literal && typed, "default", "a setting that takes literals may have one of its own type")
    }
}
