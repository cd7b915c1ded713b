//! The way from a bundle to a scenario.

use std::{fmt, ops::Deref};

use crate::{
    Bundle, Declarations, Designations, Parameters, Place, Report, Written,
    bind::{Giver, bind, refuse_repeated_bounds},
    compose::{Composer, Unit},
    decode::decode_composed,
    digest::refuse_unsafe_integers,
    limits::Usage,
    lint,
    model::{Document, Map, Variable},
    project::Project,
    report::{Code, Findings},
    semantic,
    side_file::{self, SideFile},
    sources::{ROOT, SIDE_FILE, Sources},
};

/// A valid scenario, with its imports merged and its variables replaced by their values.
///
/// It dereferences to its [`Document`], so a section is a field: `scenario.nodes`.
pub struct Scenario {
    unit: Unit,
    declarations: Declarations,
    side_file: SideFile,
    project: Project,
    sources: Sources,
    warnings: Report,
}

impl Scenario {
    /// What is doubtful in it. Check [`Report::stops_build`] before building.
    pub fn warnings(&self) -> &Report {
        &self.warnings
    }

    /// With every table empty, if the bundle has none.
    #[doc(hidden)]
    pub fn side_file(&self) -> &SideFile {
        &self.side_file
    }

    /// The agents, tools and skills beside it. Empty if the bundle has none.
    #[doc(hidden)]
    pub fn project(&self) -> &Project {
        &self.project
    }

    #[doc(hidden)]
    pub fn written(&self) -> Written<'_> {
        Written(&self.unit.tree)
    }

    #[doc(hidden)]
    pub fn declarations(&self) -> &Declarations {
        &self.declarations
    }

    #[doc(hidden)]
    pub fn designations(&self) -> &Designations {
        &self.unit.designations
    }

    /// Where the author wrote what a JSON pointer such as `/nodes/web` names, be it in an imported file.
    pub fn locate(&self, pointer: &str) -> Option<Place> {
        Some(self.sources.place(self.unit.tree.at(pointer)?.focus()))
    }
}

impl Deref for Scenario {
    type Target = Document;

    fn deref(&self) -> &Document {
        &self.unit.document
    }
}

impl fmt::Debug for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scenario").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Every problem that can be found without values for the variables.
pub fn validate(bundle: &Bundle) -> Report {
    let mut loader = Loader::new(bundle);
    if let Some(Checked { unit, .. }) = loader.check() {
        lint::check_modes(&unit, &loader.sources, &mut loader.findings);
        lint::check(&unit, &mut loader.findings);
    }
    loader.report()
}

/// Reads and checks a bundle, gives its variables their values and checks it again.
///
/// # Errors
/// A report with at least one error.
pub fn load(bundle: &Bundle, parameters: &Parameters) -> Result<Scenario, Report> {
    let mut loader = Loader::new(bundle);
    let loaded = loader.load(parameters);
    let warnings = loader.report();
    match loaded {
        Some(Checked { unit, declarations, side_file, project }) if !warnings.has_errors() => {
            Ok(Scenario { unit, declarations, side_file, project, sources: loader.sources, warnings })
        }
        _ => Err(warnings),
    }
}

/// The variables that a bundle's root file declares.
///
/// # Errors
/// A report with at least one error, if that file is malformed.
pub fn variables(bundle: &Bundle) -> Result<Map<Variable>, Report> {
    let mut loader = Loader::new(bundle);
    let unit = loader.composer().read(ROOT);
    unit.map(|unit| unit.document.variables).ok_or_else(|| loader.report())
}

/// A bundle that has no error.
pub(crate) struct Checked {
    pub(crate) unit: Unit,
    pub(crate) declarations: Declarations,
    side_file: SideFile,
    project: Project,
}

/// Each method gives `None` only after reporting why.
pub(crate) struct Loader {
    sources: Sources,
    usage: Usage,
    pub(crate) findings: Findings,
}

impl Loader {
    pub(crate) fn new(bundle: &Bundle) -> Self {
        Self { sources: Sources::of(bundle), usage: Usage::default(), findings: Findings::default() }
    }

    pub(crate) fn report(&mut self) -> Report {
        Report::new(std::mem::take(&mut self.findings), &self.sources)
    }

    fn composer(&mut self) -> Composer<'_> {
        Composer::new(&self.sources, &mut self.usage, &mut self.findings)
    }

    /// The scenario with its imports merged and its variables still in place.
    pub(crate) fn check(&mut self) -> Option<Checked> {
        let side_file = side_file::Unchecked::read(self.sources.get(SIDE_FILE).text(), &mut self.findings);
        let named = side_file.as_ref().and_then(side_file::Unchecked::project);
        let project = Project::read(named, &self.sources, &mut self.usage, &mut self.findings);
        let mut composer = self.composer();
        let root = composer.read(ROOT)?;
        let unit = composer.expand(root, ROOT)?;
        let side_file = side_file.map(|side_file| side_file.check(&unit.document, &project, &mut self.findings));
        if let Some(side_file) = &side_file {
            let is_one_node = self.sources.get(ROOT).text() == crate::pipeline::ONE_NODE;
            project.claims.check(&unit.document, side_file, is_one_node, &mut self.findings);
        }
        Some(Checked { declarations: self.check_semantics(&unit)?, unit, side_file: side_file?, project })
    }

    fn check_semantics(&mut self, unit: &Unit) -> Option<Declarations> {
        let declarations = Declarations::of(&unit.tree);
        semantic::check(unit, &declarations, &mut self.findings);
        (self.findings.errors() == 0).then_some(declarations)
    }

    fn load(&mut self, parameters: &Parameters) -> Option<Checked> {
        let mut checked = self.check()?;
        let unit = &mut checked.unit;
        if !unit.document.variation_points.is_empty() {
            let message = "a scenario with variation points cannot be planned until each is decided";
            self.findings.error(Code::Variable, unit.tree.nearest("variation_points").focus(), message);
            return None;
        }
        lint::check_modes(unit, &self.sources, &mut self.findings);
        if !unit.document.variables.is_empty() || !parameters.is_empty() {
            self.bind(unit, parameters)?;
            checked.declarations = self.check_semantics(unit)?;
        }
        refuse_repeated_bounds(&unit.tree, &mut self.findings);
        refuse_unsafe_integers(&unit.tree, &mut self.findings)?;
        lint::check(unit, &mut self.findings);
        Some(checked)
    }

    fn bind(&mut self, Unit { tree, document, .. }: &mut Unit, parameters: &Parameters) -> Option<()> {
        let variables = std::mem::take(&mut document.variables);
        let has_changed = bind(tree, &variables, parameters, Giver::Caller, &mut self.usage, &mut self.findings)?;
        // A variable is no longer something that a reference can name.
        tree.remove("variables");
        if has_changed {
            *document = decode_composed(tree, &mut self.findings)?;
        }
        Some(())
    }
}
