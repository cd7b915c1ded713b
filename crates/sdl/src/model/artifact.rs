//! What a source's artifact must be, and how a backend may come by it.

use std::collections::HashSet;

use super::prelude::*;

words! {
    pub enum ArtifactExplicitness { Exact = "exact", Constrained = "constrained", Open = "open" }

    pub enum Acquisition { Pull = "pull", Copy = "copy", Import = "import", LocalLookup = "local-lookup", None = "none" }

    pub enum AcquisitionTiming {
        Publication = "publication", PackIngestion = "pack-ingestion", BackendPreparation = "backend-preparation",
        Realization = "realization",
    }
}

const EXACT_MECHANISM: &str = "exact-artifact";
const BUILD_MECHANISM: &str = "materialization-specification";
const MECHANISMS: [&str; 5] =
    [EXACT_MECHANISM, "backend-owned-artifact", "published-candidate", "dynamic-composition", BUILD_MECHANISM];

const MECHANISM: Rule = text(
    |name| MECHANISMS.contains(&name) || is_extension(name),
    "be `exact-artifact`, `backend-owned-artifact`, `published-candidate`, `dynamic-composition`, \
     `materialization-specification` or `x-OWNER:TERM`",
);

const ID: Rule = pattern!("[a-zA-Z0-9][a-zA-Z0-9._:/@+-]{0,255}", "up to 256 letters, digits or `._:/@+-`");
const SHA256: Rule = pattern!("sha256:[a-f0-9]{64}", "`sha256:` and 64 lower-case hexadecimal digits");

record! {
    /// Which artifacts will do for a [`Source`](super::Source), and how a backend may get one.
    pub struct ArtifactRequirement {
        requirement_id: String [ID],
        explicitness: ArtifactExplicitness,
        exact_artifact?: Option<ArtifactIdentity>,
        constraints?: Vec<ArtifactConstraint>,
        candidates?: Vec<ArtifactCandidate>,
        locked_inputs?: Vec<LockedInput>,
        materialization_specifications?: Vec<ArtifactRecipe>,
        permitted_routes: Vec<ArtifactRoute> [min_items(1)],
        trust_policy_refs?: Vec<String> [length(1, 1024), unique()],
        associated_artifact_manifest_refs?: Vec<String> [length(1, 1024), unique()],
    }
    check = Self::check;

    /// One artifact, pinned by its digest.
    pub struct ArtifactIdentity {
        artifact_id: String [ID],
        version: String [length(1, 256)],
        digest: String [SHA256],
        media_type: String [length(1, 256)],
    }

    /// How an artifact is chosen or made, pinned to one version of a profile.
    pub struct ArtifactMechanism {
        mechanism: String [MECHANISM, length(1, 128)],
        profile: String [ID],
        version: String [length(1, 128)],
        digest: String [SHA256],
    }

    /// A way in which a backend may come by the artifact, and when.
    pub struct ArtifactRoute {
        mechanism: ArtifactMechanism,
        acquisition: Acquisition,
        timing: AcquisitionTiming,
    }

    /// A property of the artifact, and the values that it may have.
    pub struct ArtifactConstraint {
        constraint_id: String [ID],
        kind: String [ID, length(1, 128)],
        allowed_values: Vec<String> [min_items(1), length(1, 1024), unique()],
    }

    /// One of the artifacts among which a backend may choose.
    pub struct ArtifactCandidate {
        candidate_id: String [ID],
        artifact: ArtifactIdentity,
    }

    /// An artifact that a recipe builds from.
    pub struct LockedInput {
        input_id: String [ID],
        artifact: ArtifactIdentity,
        associated_artifact_manifest_ref: String [length(1, 1024)],
        trust_policy_ref: String [length(1, 1024)],
    }

    /// A way to build the artifact.
    pub struct ArtifactRecipe {
        specification_id: String [ID],
        profile: ArtifactMechanism,
        digest: String [SHA256],
        locked_input_ids?: Vec<String> [ID, unique()],
    }
}

impl ArtifactRequirement {
    /// Whether a source of this name and version can be the artifact.
    pub(super) fn admits(&self, name: &str, version: &str) -> bool {
        self.exact_artifact.as_ref().is_none_or(|exact| exact.artifact_id == name && exact.version == version)
    }

    fn check(&self, check: &mut Check<'_>) {
        check.distinct("constraints", "id", self.constraints.iter().map(|item| Some(&item.constraint_id)));
        check.distinct("candidates", "id", self.candidates.iter().map(|item| Some(&item.candidate_id)));
        check.distinct("locked_inputs", "id", self.locked_inputs.iter().map(|item| Some(&item.input_id)));
        let routes = self.permitted_routes.iter().map(|ArtifactRoute { mechanism, acquisition, timing }| {
            Some((&mechanism.mechanism, &mechanism.profile, &mechanism.version, acquisition, timing))
        });
        check.distinct("permitted_routes", "route", routes);
        self.check_recipes(check);
        self.check_explicitness(check);
    }

    fn check_recipes(&self, check: &mut Check<'_>) {
        let (field, recipes) = ("materialization_specifications", &self.materialization_specifications);
        check.distinct(field, "id", recipes.iter().map(|recipe| Some(&recipe.specification_id)));
        let inputs: HashSet<_> = self.locked_inputs.iter().map(|input| &input.input_id).collect();
        for (index, recipe) in recipes.iter().enumerate() {
            let mechanism = &recipe.profile.mechanism;
            check.require(
                mechanism == BUILD_MECHANISM || is_extension(mechanism),
                &format!("{field}/{index}/profile/mechanism"),
                &format!("this must be `{BUILD_MECHANISM}` or `x-OWNER:TERM`"),
            );
            check.require(
                recipe.locked_input_ids.iter().all(|id| inputs.contains(id)),
                &format!("{field}/{index}/locked_input_ids"),
                "each of these must be the id of one of the `locked_inputs`",
            );
        }
    }

    fn check_explicitness(&self, check: &mut Check<'_>) {
        let holds = (self.explicitness == ArtifactExplicitness::Exact) == self.exact_artifact.is_some();
        check.require(holds, "exact_artifact", "`explicitness: exact` and `exact_artifact` go together");
        let narrows = self.constraints.len() + self.candidates.len() + self.materialization_specifications.len() > 0;
        let is_bounded = narrows || !self.locked_inputs.is_empty();
        let fault = match self.explicitness {
            ArtifactExplicitness::Exact if is_bounded => {
                "takes no constraints, candidates, locked inputs or specifications"
            }
            ArtifactExplicitness::Exact
                if self.permitted_routes.iter().any(|route| route.mechanism.mechanism != EXACT_MECHANISM) =>
            {
                "permits only the mechanism `exact-artifact`"
            }
            ArtifactExplicitness::Constrained if !is_bounded => {
                "needs a constraint, candidate, locked input or specification"
            }
            ArtifactExplicitness::Open if narrows => "takes no constraints, candidates or specifications",
            _ => return,
        };
        check.refuse("explicitness", format!("`{}` {fault}", self.explicitness));
    }
}
