//! The definition of a domain profile, which a software refinement carries whole.

use reeve_contracts::canonical;

use super::prelude::*;
use crate::model::{
    ProfileCoordinate,
    profile::{DIGEST, DOTTED_NAME, INERT_URI, REVISION},
};

const VERSION: &str = "domain-profile-definition/v1";
const DIALECT: &str = "https://json-schema.org/draft/2020-12/schema";

record! {
    /// A domain profile in full. Its coordinate has the digest of the rest.
    pub struct ProfileDefinition {
        schema_version: String [one_of(&[VERSION])] = VERSION,
        coordinate: ProfileCoordinate,
        profile_schema: ProfileSchema,
        semantic_contract: SemanticContract,
        allowed_contexts: Vec<String> [min_items(1), non_empty(), unique()],
    }
    check = Self::check;

    /// The JSON Schema of a domain profile's values.
    pub struct ProfileSchema {
        dialect: String [one_of(&[DIALECT])] = DIALECT,
        schema_id: String [INERT_URI],
        revision: String [REVISION],
        /// Computed if it is left out.
        schema_digest?: Option<String>,
        required_vocabularies?: Vec<String> [INERT_URI],
        schema_document: Map<Json>,
    }
    check = Self::check;

    /// Names a set of rules, and pins it by digest.
    pub struct SemanticContract {
        authority: String [INERT_URI],
        contract_id: String [DOTTED_NAME, length(1, 128)],
        revision: String [REVISION],
        digest: String [DIGEST],
    }
}

fn digest(value: &Json) -> Option<String> {
    Some(canonical::digest(value).ok()?.to_string())
}

impl ProfileDefinition {
    fn check(&self, check: &mut Check<'_>) {
        check.require(self.allowed_contexts.is_sorted(), "allowed_contexts", "`allowed_contexts` must be sorted");
        let ProfileCoordinate { namespace, authority, profile_id, revision, definition_digest } = &self.coordinate;
        let sealed = digest(&json!({
            "schema_version": VERSION,
            "identity": {
                "namespace": namespace, "authority": authority, "profile_id": profile_id, "revision": revision,
            },
            "profile_schema": self.profile_schema,
            "semantic_contract": self.semantic_contract,
            "allowed_contexts": self.allowed_contexts,
        }));
        let message = "`definition_digest` is not the digest of this definition";
        check.require(sealed.as_ref() == Some(definition_digest), "coordinate/definition_digest", message);
    }
}

impl ProfileSchema {
    fn check(&mut self, check: &mut Check<'_>) {
        let document = json!(self.schema_document);
        check.require(document["$schema"] == self.dialect, "schema_document", "`$schema` must be the `dialect`");
        check.require(document["$id"] == self.schema_id, "schema_document", "`$id` must be the `schema_id`");
        let sealed =
            digest(&document).is_some_and(|digest| *self.schema_digest.get_or_insert(digest.clone()) == digest);
        check.require(sealed, "schema_digest", "`schema_digest` is not the digest of `schema_document`");
        let listed = required_vocabularies(&document).is_some_and(|required| required == self.required_vocabularies);
        check.require(listed, "required_vocabularies", "this must list, sorted, what `$vocabulary` marks as true");
    }
}

fn required_vocabularies(document: &Json) -> Option<Vec<&str>> {
    let Some(declared) = document.get("$vocabulary") else { return Some(Vec::new()) };
    let mut required = Vec::new();
    for (uri, is_required) in declared.as_object()? {
        required.extend(is_required.as_bool()?.then_some(uri.as_str()));
    }
    required.sort_unstable();
    Some(required)
}
