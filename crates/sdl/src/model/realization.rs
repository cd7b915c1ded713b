//! How much of a scenario its backend may choose.

use super::prelude::*;

const SUBSTRATES: &[&str] = &["virtual-machine", "operating-system-container", "physical-device"];

words! {
    pub enum Posture { Closed = "closed", Open = "open", Unspecified = "unspecified" }

    pub enum ConstraintPosture { Open = "open", Constrained = "constrained", Exact = "exact" }

    pub enum ConstraintProvenance { AuthorDeclared = "author-declared", LegacyNodeTypeVm = "legacy-node-type-vm" }
}

tagged! {
    /// The substrates that will do.
    pub enum SubstrateDomain by "kind" {
        Exact(ExactSubstrate) = "exact",
        Enum(SubstrateChoice) = "enum",
        GovernedReference(SubstrateReferences) = "governed-reference",
    }
}

const POINTER: Rule = pattern!("(?:/(?:[^~/]|~[01])*)*", "a JSON pointer, such as `/nodes/web`");
const SUBSTRATE: Rule = text(
    |term| SUBSTRATES.contains(&term) || is_extension(term),
    "be `virtual-machine`, `operating-system-container`, `physical-device` or `x-OWNER:TERM`",
);

record! {
    /// How much a backend may choose of what the author left unwritten.
    pub struct Realization {
        /// The posture of whatever no scope covers.
        default: Posture = Posture::Unspecified,
        scopes?: Vec<RealizationScope>,
        constraints?: Vec<RealizationConstraint>,
    }
    check = Self::check;

    /// The posture of all that is unwritten under a pointer.
    pub struct RealizationScope {
        namespace?: Vec<String> [identifier(), items(0, 31)],
        field_pointer: String [length(1, 4096), POINTER],
        posture: Posture,
    }

    /// What a node may run on.
    pub struct RealizationConstraint {
        namespace?: Vec<String> [identifier(), items(0, 31)],
        field_pointer: String [length(1, 4096), POINTER],
        concern: String [one_of(&["compute-substrate"])],
        posture: ConstraintPosture,
        domain?: Option<SubstrateDomain>,
        provenance: ConstraintProvenance = ConstraintProvenance::AuthorDeclared,
    }
    check = Self::check;

    /// The one thing that a node may run on.
    pub struct ExactSubstrate {
        kind: String,
        value: String [SUBSTRATE],
    }

    /// The things that a node may run on, as a plain list.
    pub struct SubstrateChoice {
        kind: String,
        values: Vec<String> [min_items(1), unique(), SUBSTRATE],
    }

    /// The things that a node may run on, as an authority names them.
    pub struct SubstrateReferences {
        kind: String,
        authority: String [non_empty()],
        allowed_refs: Vec<String> [min_items(1), unique(), SUBSTRATE],
    }
}

impl SubstrateDomain {
    /// Their names, such as `virtual-machine`, whichever way they were given.
    pub fn substrates(&self) -> &[String] {
        match self {
            Self::Exact(exact) => std::slice::from_ref(&exact.value),
            Self::Enum(choice) => &choice.values,
            Self::GovernedReference(references) => &references.allowed_refs,
        }
    }
}

impl Realization {
    fn check(&self, check: &mut Check<'_>) {
        check.distinct("scopes", "scope", self.scopes.iter().map(|it| Some((&it.namespace, &it.field_pointer))));
        let constraints = self.constraints.iter().map(|it| Some((&it.namespace, &it.field_pointer)));
        check.distinct("constraints", "node's constraint", constraints);
    }
}

impl RealizationConstraint {
    fn check(&self, check: &mut Check<'_>) {
        let message = match (self.posture, self.domain.as_ref().map(|domain| domain.substrates().len())) {
            (ConstraintPosture::Open, Some(_)) => "an open constraint has no `domain`",
            (ConstraintPosture::Constrained | ConstraintPosture::Exact, None) => "this constraint needs a `domain`",
            (ConstraintPosture::Exact, Some(2..)) => "an exact constraint names one substrate",
            _ => return,
        };
        check.refuse("domain", message);
    }
}
