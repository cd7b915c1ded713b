//! Who is given what in one run: the agents' input, and each node's files. Nothing else keeps them apart.

use std::collections::BTreeMap;

use reeve_engine::{Error, SourceFile, SourceFiles};
use reeve_sdl::template::Template;
use serde_json::{Value, json};

use crate::{
    input::{Input, Unit},
    ledger::{Files, Ledger},
    plan,
};

const PYTHON_INSTRUCTIONS: &str = include_str!("../workshop/python.md");
const PYTHON_CHECKS: &str = include_str!("../workshop/check_python.py");
const PYTHON_TEST: &str = "python3 -I -B /opt/build/check_python.py test {{tests}}";
const PYTHON_EXPORTS: &str = "python3 -I -B /opt/build/check_python.py exports {{source}}";

#[derive(Debug, Clone, Copy)]
pub(crate) enum Task<'a> {
    /// Write the tests, and then any source.
    Build,
    /// Run the tests, and have the builder mend the source if they fail and it may.
    Retest { may_mend: bool },
    /// Have the builder mend what a test contract has found.
    Repair { test: &'a Unit, failures: &'a [String] },
}

pub(crate) struct Brief<'a> {
    pub(crate) input: &'a Input,
    pub(crate) ledger: &'a Ledger,
    pub(crate) unit: &'a Unit,
    pub(crate) task: Task<'a>,
    /// Its files so far, at the paths that they are to have.
    pub(crate) own: &'a Files,
    /// The sources of all that it depends on.
    pub(crate) dependencies: &'a Files,
}

impl Brief<'_> {
    /// The pipeline's input, which both agents see. It has no code.
    pub(crate) fn for_agents(&self) -> Value {
        let Self { input, ledger, unit, .. } = *self;
        let interface = |id: &String| {
            let Unit { contract, paths, .. } = input.unit(id);
            json!({
                "id": id,
                "description": contract.description,
                "file": paths.source,
                "exports": ledger.built(id).map_or(&contract.exports[..], |built| built.exports()),
                "guarantees": contract.guarantees,
                "raises": contract.raises,
            })
        };
        let mut brief = json!({
            "contract": unit.contract,
            "language": input.language().instructions.as_deref().unwrap_or(PYTHON_INSTRUCTIONS),
            "source_path": unit.paths.source,
            "tests_path": unit.paths.tests,
            "dependencies": unit.dependencies().map(interface).collect::<Value>(),
        });
        match (self.task, ledger.built(unit.id())) {
            (Task::Repair { test, .. }, _) => brief["failing_test_contract"] = json!(test.contract),
            (Task::Build, Some(built)) => {
                brief["change"] = plan::changes(&built.unit, unit).into();
                brief["earlier_exports"] = json!(built.exports());
            }
            _ => {}
        }
        brief
    }

    /// The sources of the workshop's content, by name.
    pub(crate) fn for_nodes(&self) -> Result<BTreeMap<String, SourceFiles>, Error> {
        let is_tests = |(path, _): &(&String, &String)| **path == self.unit.paths.tests;
        let job = Files::from(
            [("job.json", self.job()?.to_string()), ("check_python.py", PYTHON_CHECKS.into())]
                .map(|(name, text)| (name.to_owned(), text)),
        );
        Ok(BTreeMap::from([
            ("job".into(), source_files(&job)),
            ("author".into(), source_files(self.own.iter().filter(is_tests))),
            ("builder".into(), source_files(self.own.iter().filter(|file| !is_tests(file)).chain(self.dependencies))),
            ("judge".into(), source_files(self.own.iter().chain(self.dependencies))),
        ]))
    }

    /// What the script stages read.
    fn job(&self) -> Result<Value, Error> {
        let Self { unit, task, .. } = *self;
        let (language, paths) = (self.input.language(), &unit.paths);
        let values = json!({"id": unit.id(), "source": paths.source, "tests": paths.tests});
        let command = |own: &Option<Template>, python: &str| {
            let template = own.clone().map_or_else(|| Template::compile(python), Ok);
            let template = template.map_err(|error| Error::Internal(error.to_string()))?;
            let script = template.bind(&values).map_err(|error| Error::Malformed(error.to_string()))?;
            Ok::<_, Error>(json!({"argv": script.argv(), "env": BTreeMap::from_iter(script.env)}))
        };
        let is_build = matches!(task, Task::Build);
        let earlier = self.ledger.built(unit.id()).filter(|_| !is_build);
        let under_test =
            if unit.is_test() { Vec::from_iter(self.dependencies.keys()) } else { paths.source.iter().collect() };
        Ok(json!({
            "source": paths.source,
            "tests": paths.tests,
            "under_test": under_test,
            "signatures": earlier.map_or(&unit.contract.exports[..], |built| built.exports()),
            "proposes": unit.contract.exports.is_empty() && !unit.is_test(),
            "retest": matches!(task, Task::Retest { .. }),
            "write_tests": is_build,
            "write_source": !unit.is_test() && !matches!(task, Task::Retest { may_mend: false }),
            "failures": if let Task::Repair { failures, .. } = task { failures } else { &[] },
            "test": command(&language.test, PYTHON_TEST)?,
            "exports": command(&language.exports, PYTHON_EXPORTS)?,
            "timeout": language.timeout,
        }))
    }
}

fn source_files<'a>(files: impl IntoIterator<Item = (&'a String, &'a String)>) -> SourceFiles {
    let file = |text: &String| SourceFile::new(Some(text.clone().into()), false);
    files.into_iter().map(|(path, text)| (path.clone(), file(text))).collect()
}
