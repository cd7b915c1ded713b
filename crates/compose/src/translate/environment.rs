//! `environment`, `env_file` and a build's `args`.

use serde_json::{Value, json};

use super::{Fields, Translation, names};
use crate::{
    Error, Place, Result, dotenv,
    project::named_at,
    read_text,
    tree::{self, Entries, Node},
};

/// A variable whose name ends in one of these words is marked as a secret, so that Reeve masks it.
const SECRET_WORDS: [&str; 8] = ["PASSWORD", "PASSWD", "PASS", "PWD", "SECRET", "TOKEN", "KEY", "APIKEY"];

impl Translation<'_> {
    pub(super) fn environment(&self, fields: &mut Fields<'_>) -> Result<Value> {
        let mut settings = Entries::new();
        for file in fields.items("env_file")? {
            settings.extend(self.env_file(file, fields)?);
        }
        settings.extend(fields.settings("environment")?);
        self.variables_of(settings, fields, "environment")
    }

    fn env_file(&self, mut file: Node, service: &Fields<'_>) -> Result<Entries> {
        if file.is_map() {
            let mut terms = service.open("env_file", file)?;
            file = terms.need("path")?;
            let is_optional = terms.read("required", Node::flag)? == Some(false);
            terms.finish();
            if is_optional && !file.path()?.exists() {
                return Ok(Entries::new());
            }
        }
        let path = file.path()?;
        let (text, start) =
            (named_at(&file, read_text(&path).map_err(Error::from))?, Place::start_of(&path, &self.folder));
        let settings = self.notes.with(|notes| dotenv::parse(&text, &start, &self.variables, notes))?;
        Ok(settings
            .into_iter()
            .map(|(name, value, place)| (name, Node::new(tree::Value::Text(value), &place)))
            .collect())
    }

    /// A setting with no value has that of the variable of its name.
    pub(super) fn variables_of(&self, settings: Entries, fields: &Fields<'_>, key: &str) -> Result<Value> {
        let mut variables = Vec::new();
        for (name, node) in &settings {
            let value = if node.is_null() { self.variables.get(name).map(String::as_str) } else { Some(node.text()?) };
            let why_not = match value {
                None => "it has no value here, so it is left out",
                Some(value) if names::variable_ends(value).next().is_some() => {
                    "it is left out, since a scenario would take the `${…}` in it for a variable of its own"
                }
                Some(value) => {
                    let class = is_secret(name, value).then_some("secret_fixture");
                    variables.push(json!({ "name": name, "value": value, "value_classification": class }));
                    continue;
                }
            };
            fields.note(&format!("{key}.{name}"), &node.place, why_not);
        }
        Ok(variables.into())
    }
}

/// Masking a value as short as `yes` would garble whatever a node says.
fn is_secret(name: &str, value: &str) -> bool {
    let last = name.rsplit(['_', '.', '-']).next().unwrap_or_default().to_uppercase();
    SECRET_WORDS.contains(&last.as_str()) && value.len() > "false".len()
}
