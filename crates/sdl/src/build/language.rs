//! The side file's `[build]`: where a contract's files go, and how they are tested.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::contract::{Contract, Kind};
use crate::{model::prelude::*, side_file::Budget, template::Template};

const PYTHON_SOURCE: &str = "app/{{path}}.py";
/// A module would hide the folder of the same name, where the contracts below it are.
const PYTHON_PACKAGE: &str = "app/{{path}}/__init__.py";
const PYTHON_KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";
const PATH: &str =
    "be a relative path of letters, digits, `_`, `-` and `.`, with `{{path}}`, `{{flat}}` or `{{id}}` in it";
const COMMAND_VALUES: [&str; 3] = ["id", "source", "tests"];

record! {
    /// The defaults are Python's.
    pub struct Language {
        /// What the agents are told of the language and its tests.
        instructions?: Option<String> [non_blank()],
        /// Where a contract's source goes. `{{path}}` is its id with `/` for each dot, and `{{flat}}` with `__`.
        source: String [text(is_path_template, PATH)] = PYTHON_SOURCE,
        /// Where its tests go.
        tests: String [text(is_path_template, PATH)] = "tests/test_{{flat}}.py",
        /// Runs `{{tests}}`, and prints what failed. Status 125 says that the tests themselves are broken.
        test?: Option<Template>,
        /// Fails unless `{{source}}` has each export, of which it reads one a line.
        exports?: Option<Template>,
        /// Seconds for each of those commands.
        timeout: f64 [above(0), max(900)] = 120.0,
        /// What the agents of one pipeline run may spend together.
        budget: Budget = defaults::<Budget>(),
    }
    check = Self::check;
}

/// Where one contract has its files, from the output folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Paths {
    /// A test contract has none.
    pub source: Option<String>,
    pub tests: String,
}

impl Paths {
    pub fn iter(&self) -> impl Iterator<Item = &String> {
        self.source.iter().chain([&self.tests])
    }
}

impl Language {
    fn check(&self, check: &mut Check<'_>) {
        check.require(self.source != self.tests, "tests", "`tests` and `source` must differ");
        for (field, command) in [("test", &self.test), ("exports", &self.exports)] {
            for name in command.iter().flat_map(Template::names).filter(|name| !COMMAND_VALUES.contains(name)) {
                check.refuse(field, format!("there is no value `{name}`")).hint("there are `id`, `source` and `tests`");
            }
        }
        let is_python = self.source.ends_with(".py") && self.tests.ends_with(".py");
        let is_described = self.test.is_some() && self.exports.is_some() && self.instructions.is_some();
        let message = "a language other than Python needs `instructions`, `test` and `exports`";
        check.require(is_python || is_described, "source", message);
    }

    pub(super) fn reserved_word<'a>(&self, id: &'a str) -> Option<&'a str> {
        id.split('.').find(|word| self.source == PYTHON_SOURCE && PYTHON_KEYWORDS.split(' ').any(|it| it == *word))
    }

    pub(super) fn lay_out(&self, contracts: &[Contract]) -> Vec<Paths> {
        let with_source = || contracts.iter().filter(|it| it.r#type != Kind::Test).map(|it| it.node_id.as_str());
        let parents: HashSet<_> =
            with_source().flat_map(|id| id.match_indices('.').map(|(end, _)| &id[..end])).collect();
        let paths = |contract: &Contract| {
            let id = contract.node_id.as_str();
            let source =
                if self.source == PYTHON_SOURCE && parents.contains(id) { PYTHON_PACKAGE } else { &self.source };
            Paths { source: (contract.r#type != Kind::Test).then(|| fill(source, id)), tests: fill(&self.tests, id) }
        };
        contracts.iter().map(paths).collect()
    }
}

fn fill(template: &str, id: &str) -> String {
    let spellings = [("{{path}}", "/"), ("{{flat}}", "__"), ("{{id}}", ".")];
    spellings.into_iter().fold(template.to_owned(), |path, (name, dot)| path.replace(name, &id.replace('.', dot)))
}

fn is_path_template(template: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|c: char| !".-".contains(c))
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
    };
    let sample = fill(template, "a");
    template.len() <= 120 && sample != template && sample.split('/').all(is_name)
}
