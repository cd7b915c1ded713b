//! Whether the artifact that a backend says it used is one that the source allows.
//!
//! The references to integrity, admission and evidence must be the ones asked for. Nothing here can verify them.

use std::collections::BTreeSet;

use reeve_contracts::{AuthorityMode, Json, Origin, Provenance, Target, Text, disclosure::ArtifactSatisfaction};
use reeve_sdl::model::ArtifactRequirement;
use serde_json::{Value, json};

use super::{
    Judged,
    hearing::{Hearing, explicitness},
};
use crate::sections::{ARTIFACT, ArtifactDemand, is_supported};

/// Where in its payload a backend discloses the artifact.
const MEMBER: &str = "artifact_satisfaction";

impl Hearing<'_> {
    pub(super) fn artifact(&mut self, demand: &ArtifactDemand) -> Judged<()> {
        let Some(disclosed) = self.payloads.as_mut().and_then(|payloads| payloads.take(MEMBER)) else {
            return self.testimony.map_or(Ok(()), |_| Err("came with no `artifact_satisfaction`"));
        };
        let satisfaction = Json::new(&disclosed).read::<ArtifactSatisfaction>();
        let satisfaction = satisfaction.map_err(|_| "came with an `artifact_satisfaction` that is not well formed")?;
        satisfies(&satisfaction, &demand.requirement, self.target)?;
        let mut provenance = Provenance::new(
            demand.address.clone(),
            &demand.field_path,
            ARTIFACT,
            explicitness(demand.mode),
            if demand.mode == AuthorityMode::Exact { Origin::AuthorDeclared } else { Origin::BackendRealized },
            Some(demand.governing_scope.clone()),
        );
        provenance.artifact_satisfaction = Some(satisfaction.into());
        self.provenance.push(provenance);
        Ok(())
    }
}

fn satisfies(used: &ArtifactSatisfaction, asked: &ArtifactRequirement, target: &Target) -> Judged<()> {
    // The scenario's types and the contract's have one JSON form.
    let (artifact, mechanism) = (json!(used.artifact), json!(used.mechanism));
    let route = json!({ "mechanism": mechanism, "acquisition": used.route.acquisition, "timing": used.route.timing });
    let names = |id: &Option<Text>, name: &str| id.as_deref() == Some(name);

    let candidate = asked.candidates.iter().find(|it| names(&used.candidate_id, &it.candidate_id));
    let is_a_candidate = match candidate {
        Some(candidate) => json!(candidate.artifact) == artifact,
        None => asked.candidates.is_empty() && used.candidate_id.is_none(),
    };
    let recipes = &asked.materialization_specifications;
    let recipe = recipes.iter().find(|it| names(&used.materialization_specification_id, &it.specification_id));
    let digest = json!(used.materialization_specification_digest);
    let follows_a_recipe = match recipe {
        Some(recipe) => json!(recipe.profile) == mechanism && digest == *recipe.digest,
        None => {
            used.materialization_specification_id.is_none()
                && digest == Value::Null
                && recipes.iter().all(|recipe| json!(recipe.profile) != mechanism)
        }
    };
    let locked = || asked.locked_inputs.iter();
    let inputs = recipe.map_or_else(|| set(locked().map(|input| &input.input_id)), |it| set(&it.locked_input_ids));
    let policies = set(asked.trust_policy_refs.iter().chain(locked().map(|input| &input.trust_policy_ref)));
    let manifests = locked().map(|input| &input.associated_artifact_manifest_ref);
    let manifests = set(asked.associated_artifact_manifest_refs.iter().chain(manifests));

    let rules = [
        (*used.requirement_id == *asked.requirement_id, "was answered for another requirement"),
        (json!(used.backend) == json!(target.manifest().identity), "was answered in another backend's name"),
        (
            asked.permitted_routes.iter().any(|it| json!(it) == route && is_supported(target, it)),
            "was met by a route that the scenario or the manifest does not have",
        ),
        (asked.exact_artifact.iter().all(|exact| json!(exact) == artifact), "was met with another artifact"),
        (is_a_candidate, "was not met with one of its candidates"),
        (follows_a_recipe, "was not built by one of its specifications"),
        (set(used.locked_input_ids.iter()) == inputs, "was not built from exactly its locked inputs"),
        (
            set(used.satisfied_constraint_ids.iter()) == set(asked.constraints.iter().map(|it| &it.constraint_id)),
            "does not have exactly its constraints satisfied",
        ),
        (
            used.integrity_refs.iter().any(|it| artifact["digest"] == **it),
            "came with no check of the artifact's digest",
        ),
        (policies.is_subset(&set(used.admission_refs.iter())), "was not admitted under each of its trust policies"),
        (manifests.is_subset(&set(used.evidence_refs.iter())), "came without each of its associated manifests"),
    ];
    rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(rule))
}

fn set<'a, T: AsRef<str> + 'a>(items: impl IntoIterator<Item = &'a T>) -> BTreeSet<&'a str> {
    items.into_iter().map(AsRef::as_ref).collect()
}
