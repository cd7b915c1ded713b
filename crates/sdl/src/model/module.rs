use super::prelude::*;

record! {
    /// What a scenario offers to those that import it.
    pub struct ModuleDescriptor {
        id: String [text(is_module_id, "be `PUBLISHER/NAME`, both in lower case")],
        version: String,
        /// The variables that an import may set.
        parameters?: Vec<String> [identifier(), unique()],
        /// The public names of each section.
        exports?: Map<Vec<String>>,
        description?: String,
    }
    check = Self::check;

    /// A module whose declarations are merged into the scenario. A loaded scenario has none left.
    pub struct Import {
        /// `local:PATH`, `locked:REFERENCE` or `oci:HOST/REPOSITORY`.
        source?: String,
        /// The older spelling of `source: local:PATH`.
        path?: String,
        /// The module's names become `NAMESPACE.NAME`.
        namespace: String [identifier()],
        /// The versions of the module that will do, as a PEP 440 specifier.
        version: String = "*",
        parameters?: Map<Json> [identifier().on_keys()],
        /// The SHA-256 digest that the module's file must have.
        digest?: String,
    }
    check = Self::check;
}

impl ModuleDescriptor {
    fn check(&self, check: &mut Check<'_>) {
        for (section, names) in &self.exports {
            check.distinct(&format!("exports/{section}"), "name", names.iter().map(Some));
        }
    }
}

impl Import {
    /// `source`, whichever way it was written.
    pub(crate) fn full_source(&self) -> String {
        if self.source.is_empty() { format!("local:{}", self.path) } else { self.source.clone() }
    }

    fn check(&self, check: &mut Check<'_>) {
        check.require(self.source.is_empty() != self.path.is_empty(), "", "an import needs either `source` or `path`");
    }
}

fn is_module_id(id: &str) -> bool {
    id.split_once('/').is_some_and(|(publisher, name)| is_identifier(publisher) && is_identifier(name))
}
