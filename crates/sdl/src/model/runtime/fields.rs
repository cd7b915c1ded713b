//! The kinds of field that many runtime families share.

pub(super) use serde_json::json;

pub(super) use crate::model::infrastructure::parse_address;
use crate::{
    model::{prelude::*, quantity},
    name::is_label,
};

/// True, false or not stated.
pub type Flag = Option<Var<bool>>;
/// A whole number, or not stated.
pub type Count = Option<Var<i64>>;

words! {
    /// How secret a value is. One that is `redacted` or an `operator_secret` is left out of the scenario.
    pub enum Sensitivity {
        Plain = "plain", Redacted = "redacted", SecretFixture = "secret_fixture", OperatorSecret = "operator_secret",
        Unknown = "unknown", Other = "other",
    }
    /// The narrower classification of some products' settings.
    pub enum ValueHandling { Plain = "plain", Redacted = "redacted", OperatorSecret = "operator_secret" }
    /// Where the value of a setting was learnt.
    pub enum SettingProvenance {
        Introspection = "introspection", ConfigurationFile = "configuration_file", ImageDefault = "image_default",
        OperatorOverride = "operator_override", RuntimeDefault = "runtime_default", Unknown = "unknown",
        Other = "other",
    }
}

pub(super) const fn path() -> Rule {
    absolute_path().or_variable()
}

pub(super) const fn byte_size() -> Rule {
    before(|tree| if tree.is_null() { Ok(()) } else { quantity::bytes(tree) }).or_variable()
}

pub(super) const fn socket_or_pipe() -> Rule {
    text(|path| path.starts_with('/') || is_named_pipe(path), "be an absolute path or a Windows named pipe")
        .or_variable()
}

pub(super) fn is_named_pipe(path: &str) -> bool {
    let path = path.to_lowercase();
    path.starts_with(r"\\.\pipe\") || path.starts_with(r"\\?\pipe\")
}

pub(super) const fn one_word() -> Rule {
    text(is_one_word, "be one word, without spaces")
}

pub(super) fn is_one_word(text: &str) -> bool {
    !text.is_empty() && !text.contains(char::is_whitespace)
}

pub(super) const fn variable_name() -> Rule {
    text(|name| !name.trim().is_empty() && !name.contains('='), "not be blank or contain `=`")
}

pub(super) const fn optional_ip() -> Rule {
    text(|address| parse_address(address).is_some(), "be an IP address").or_empty().or_variable()
}

/// Whether a server could be told to listen at this: `*`, an IP address or a host name.
pub(super) fn is_bind_address(text: &str) -> bool {
    text == "*" || parse_address(text).is_some() || text.split('.').all(|label| is_label(label, 63))
}

/// Gives each text in a field, other than a variable, its one spelling.
pub(super) fn respell(tree: &mut Tree, spelling: fn(&str) -> String) -> Result<(), String> {
    match &mut tree.value {
        Value::Text(text) if !is_variable(text) => *text = spelling(text.trim()),
        _ => return tree.children_mut().try_for_each(|item| respell(item, spelling)),
    }
    Ok(())
}

/// The check that a record and its parts, of whatever kind, all have different ids.
pub(super) fn shared_ids<T>(ids: &'static [&'static str]) -> impl Fn(&mut T, &mut Check<'_>) {
    move |_, check| check.distinct_ids(ids)
}

/// Refuses a value at `field` that its classification says is left out.
pub(super) fn withhold(check: &mut Check<'_>, field: &str, is_empty: bool, classification: &str) {
    if !is_empty && matches!(classification, "redacted" | "operator_secret") {
        check
            .refuse(field, format!("`{field}` must be left out, because it is classified as `{classification}`"))
            .hint("remove it, or give it another classification");
    }
}

/// Refuses one of two fields that mean nothing apart.
pub(super) fn both_or_neither(check: &mut Check<'_>, first: (&str, &str), second: (&str, &str)) {
    for ((given, value), (needed, other)) in [(first, second), (second, first)] {
        if !value.is_empty() && other.is_empty() {
            check.refuse(given, format!("`{given}` needs `{needed}`"));
        }
    }
}

/// Refuses a `least` above `most`, once both are numbers.
pub(super) fn in_order(check: &mut Check<'_>, least: (&str, &Count), most: (&str, &Count)) {
    if let (Some(Var::Value(low)), Some(Var::Value(high))) = (least.1, most.1)
        && low > high
    {
        check.refuse(least.0, format!("`{}` must not be more than `{}`", least.0, most.0));
    }
}

/// The rules that a service unit's command and an SSH server's forced command share.
pub(super) fn check_command(check: &mut Check<'_>, kind: &str, command: &str, redacted: &Var<bool>) {
    let (says_redacted, is_redacted) = (kind == "redacted", *redacted == true);
    check.require(
        command.is_empty() || !(says_redacted || is_redacted),
        "command",
        "a redacted command must be left out",
    );
    if is_variable(kind) || redacted.get().is_none() {
        return;
    }
    let together = "`command_kind: redacted` and `command_redacted: true` go together";
    check.require(says_redacted == is_redacted, "command_redacted", together);
    if kind == "absolute_path" && !is_redacted {
        let is_absolute = command.starts_with('/') || is_variable(command);
        check.require(is_absolute, "command", "`command` must start with an absolute path");
    }
}
