//! What a build should match, checked and in the planner's order.

use std::collections::{BTreeSet, HashMap};

use reeve_contracts::{Digest, Json};
use reeve_planner::Planned;
use reeve_sdl::{
    Bundle, Report,
    build::{self, Contract, Kind, Language, Paths},
    side_file::SideFile,
};
use reeve_wire::builds::{BuildPlan, BuildSpec};
use serde::{Deserialize, Serialize};

use crate::{ledger::Ledger, plan, project};

/// The largest source or file of tests.
pub const MAX_FILE_BYTES: usize = 256 << 10;

/// A contract, and where its files go.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Unit {
    pub(crate) contract: Contract,
    pub(crate) digest: Digest,
    pub(crate) paths: Paths,
}

impl Unit {
    pub(crate) fn id(&self) -> &String {
        &self.contract.node_id
    }

    pub(crate) fn is_test(&self) -> bool {
        self.contract.r#type == Kind::Test
    }

    /// Of both kinds.
    pub(crate) fn dependencies(&self) -> impl Iterator<Item = &String> {
        self.contract.deps.iter().chain(&self.contract.assumption_deps)
    }
}

impl Planned for &Unit {
    type Key = String;

    fn key(&self) -> &String {
        self.id()
    }

    fn ordered_after(&self) -> impl Iterator<Item = &String> {
        self.contract.deps.iter()
    }

    fn refreshed_by(&self) -> impl Iterator<Item = &String> {
        self.dependencies()
    }
}

/// Valid contracts, with their language and the pipeline that builds them.
#[derive(Debug)]
pub struct Input {
    /// Each after its structural dependencies.
    pub(crate) units: Vec<Unit>,
    pub(crate) positions: HashMap<String, usize>,
    pub(crate) side_file: SideFile,
    /// The scenario and project of every workshop.
    pub(crate) workshop: Bundle,
    /// Of the commands that judge.
    pub(crate) commands: Digest,
    warnings: Report,
}

impl Input {
    /// The texts that the places of a report about `spec` are in.
    pub fn bundle(spec: &BuildSpec) -> Bundle {
        let bundle = Bundle::new(build::ROOT_NAME, "").with_side_file(spec.side_file.as_deref().unwrap_or_default());
        spec.files.iter().chain(&spec.contracts).fold(bundle, |bundle, (path, text)| bundle.with_file(path, &**text))
    }

    /// # Errors
    /// A report with at least one error.
    pub fn load(spec: &BuildSpec) -> Result<Self, Report> {
        let design = build::load(&Self::bundle(spec), spec.contracts.keys().map(String::as_str))?;
        let (workshop, mut warnings) = (project::workshop(&design.side_file, &spec.files), design.warnings);
        let of_project = reeve_sdl::validate(&workshop);
        if of_project.has_errors() {
            return Err(of_project);
        }
        warnings.problems.extend(of_project.problems.into_iter().filter(|it| spec.files.contains_key(&it.place.file)));

        let unit = |(contract, paths): (Contract, Paths)| Unit { digest: contract.digest(), contract, paths };
        let written: Vec<_> = design.contracts.into_iter().zip(design.paths).map(unit).collect();
        let planned: Vec<&Unit> = written.iter().collect();
        let order = reeve_planner::order(&planned.iter().collect::<Vec<_>>());
        let units: Vec<_> = order.into_iter().map(|index| written[index].clone()).collect();
        let positions = units.iter().enumerate().map(|(position, unit)| (unit.id().clone(), position)).collect();
        let Language { test, exports, .. } = &design.side_file.build;
        let commands = Digest::of(Json::new(&(test, exports)).as_str().as_bytes());
        Ok(Self { units, positions, side_file: design.side_file, workshop, commands, warnings })
    }

    pub fn warnings(&self) -> &Report {
        &self.warnings
    }

    /// Every file that its contracts have, from the output folder.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.units.iter().flat_map(|unit| unit.paths.iter())
    }

    /// The plan where nothing has been built.
    pub fn first_plan(&self) -> BuildPlan {
        plan::describe(self, &Ledger::default())
    }

    pub(crate) fn language(&self) -> &Language {
        &self.side_file.build
    }

    /// `id` is one that a contract here depends on.
    pub(crate) fn unit(&self, id: &str) -> &Unit {
        &self.units[self.positions[id]]
    }

    /// The positions of `roots`, and of all that they depend on in either way.
    pub(crate) fn closure<'a>(&'a self, roots: impl IntoIterator<Item = &'a Unit>) -> BTreeSet<usize> {
        let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(roots));
        while let Some(unit) = pending.pop() {
            if reached.insert(self.positions[unit.id()]) {
                pending.extend(unit.dependencies().map(|id| self.unit(id)));
            }
        }
        reached
    }
}
