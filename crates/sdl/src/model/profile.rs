//! Domain profiles: vocabularies from outside the language, pinned by digest.

use reeve_contracts::canonical;

use super::prelude::*;
use crate::{
    decode::{Cx, Decode, Shape},
    reference::Renames,
};

words! {
    pub enum ProfileUse {
        Constraint = "constraint", TypedReport = "typed-report", Annotation = "annotation",
        OpaqueExchange = "opaque-exchange",
    }

    pub enum ProfileBasis {
        AuthorSupplied = "author-supplied", BackendSelected = "backend-selected", Observed = "observed",
    }
}

pub(super) const DOTTED_NAME: Rule =
    pattern!("[a-z][a-z0-9]*([.-][a-z0-9]+)*", "lower-case words joined by `.` or `-`");

pub(super) const DIGEST: Rule = pattern!(
    "(sha256|blake3):[A-Fa-f0-9]{64}|sha384:[A-Fa-f0-9]{96}|sha512:[A-Fa-f0-9]{128}",
    "a digest, such as `sha256:` and 64 hexadecimal digits"
);

pub(super) const INERT_URI: Rule =
    text(is_inert_uri, "be an absolute URI with no credentials or fragment, and no `file:` or `data:`");

pub(super) const REVISION: Rule = pattern!("[A-Za-z0-9][A-Za-z0-9._+-]{0,127}", "a revision, such as `1.0`");

record! {
    /// A value in the vocabulary of a domain profile.
    pub struct ProfileBinding {
        schema_version: String [one_of(&["domain-profile-binding/v1"])] = "domain-profile-binding/v1",
        binding_id: String [DOTTED_NAME, length(1, 128)],
        coordinate: ProfileCoordinate,
        owner: ProfileOwner,
        value: Json,
        provenance: ProfileProvenance,
        children?: Vec<ProfileBinding>,
    }
    check = Self::check;

    /// Names one revision of a domain profile.
    pub struct ProfileCoordinate {
        namespace: String [DOTTED_NAME, length(1, 253)],
        authority: String [INERT_URI],
        profile_id: String [DOTTED_NAME, length(1, 128)],
        revision: String [REVISION],
        definition_digest: String [DIGEST],
    }

    /// What a binding applies to.
    pub struct ProfileOwner {
        owning_contract_id: String [non_empty()],
        canonical_address: String [
            text(|address| address.strip_prefix('#').is_some_and(is_pointer), "be `#` and a JSON pointer"),
            length(1, 4096),
            refers_to(Target::Custom(follow_owner)),
        ],
        concept_family: String [non_empty()],
        lifecycle_phase: String [non_empty()],
        context: String [non_empty()],
        r#use: ProfileUse,
    }

    /// Whether the author, the backend or an observation gave a binding its value.
    pub struct ProfileProvenance {
        basis: ProfileBasis,
        source_ref: String [non_empty()],
        evidence_refs?: Vec<String> [non_empty(), unique()],
    }
    check = Self::check;
}

/// One of the language's own words, or a binding to a domain profile in its place.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Profiled<T> {
    Word(Var<T>),
    Binding(Box<ProfileBinding>),
}

impl<T> Profiled<T> {
    /// `None` for a binding, and while it is a variable.
    pub fn word(&self) -> Option<&T> {
        if let Self::Word(word) = self { word.get() } else { None }
    }

    /// `None` for one of the language's own words.
    pub fn binding(&self) -> Option<&ProfileBinding> {
        if let Self::Binding(binding) = self { Some(binding) } else { None }
    }
}

impl<T: Decode> Decode for Profiled<T> {
    fn shape() -> Shape {
        Shape::OneOf(&[Var::<T>::shape, ProfileBinding::shape])
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        match tree.value {
            Value::Map(_) => Decode::decode(tree, cx).map(Self::Binding),
            _ => Decode::decode(tree, cx).map(Self::Word),
        }
    }
}

impl ProfileBinding {
    /// If `tree` is a binding whose owner is about to be renamed, gives it an id that no other import of it has.
    pub(crate) fn follow_id(tree: &mut Tree, renames: &Renames) -> Option<()> {
        let id = tree.get("binding_id")?.text()?;
        let owner = tree.at("owner/canonical_address")?;
        let owner = renames.follow(owner.target?, owner.text()?)?;
        let digest = canonical::digest(&serde_json::json!({"owner": owner, "binding_id": id})).ok()?;
        tree.get_mut("binding_id")?.value = Value::Text(format!("composed-{}", digest.hex()));
        Some(())
    }

    fn check(&self, check: &mut Check<'_>) {
        check.distinct("children", "id", self.children.iter().map(|child| Some(&child.binding_id)));
        if self.owner.context == "account-materialization" {
            check.refers("value/mailbox_ref", Target::Any);
        }
    }
}

impl ProfileProvenance {
    fn check(&self, check: &mut Check<'_>) {
        check.require(self.evidence_refs.is_sorted(), "evidence_refs", "`evidence_refs` must be sorted");
        let holds = (self.basis == ProfileBasis::Observed) != self.evidence_refs.is_empty();
        check.require(holds, "basis", "`basis: observed` and `evidence_refs` go together");
    }
}

pub(super) fn is_pointer(text: &str) -> bool {
    jsonptr::Pointer::parse(text).is_ok()
}

/// Whether this is a URI that only names something: it is not local, and can carry no secret.
pub(super) fn is_inert_uri(uri: &str) -> bool {
    const SECRET_NAMES: [&str; 3] = ["auth", "key", "sig"];
    const SECRET_PARTS: [&str; 8] =
        ["api-key", "api_key", "apikey", "credential", "password", "secret", "signature", "token"];
    let Ok(uri) = fluent_uri::Uri::parse(uri) else { return false };
    let is_secret = |name: &str| SECRET_NAMES.contains(&name) || SECRET_PARTS.iter().any(|part| name.contains(part));
    let mut names =
        uri.query().into_iter().flat_map(|query| query.split('&')).filter_map(|pair| pair.split('=').next());
    let is_remote = match uri.scheme().as_str().to_ascii_lowercase().as_str() {
        "data" | "file" => false,
        "http" | "https" => uri.authority().is_some_and(|authority| !authority.as_str().is_empty()),
        _ => true,
    };
    is_remote
        && uri.authority().is_none_or(|authority| !authority.has_userinfo())
        && uri.fragment().is_none_or(|fragment| fragment.is_empty())
        && !names.any(|name| is_secret(&name.decode().to_string_lossy().to_lowercase()))
}

/// An owner is `#/SECTION/NAME/…` in the scenario, or `#/resources/ADDRESS` in its plan.
fn follow_owner(owner: &str, renames: &Renames) -> Option<String> {
    let (section, rest) = owner.strip_prefix("#/")?.split_once('/')?;
    let (name, tail) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let name = match section {
        "resources" => follow_resource(name, renames)?,
        _ => renames.bare(section.parse().ok()?, name)?,
    };
    Some(format!("#/{section}/{name}{tail}"))
}

fn follow_resource(address: &str, renames: &Renames) -> Option<String> {
    let (kind, name) = address.strip_prefix("provision.")?.split_once('.')?;
    let name = match kind {
        "node" => renames.bare(Section::Nodes, name),
        "account" => renames.bare(Section::Accounts, name),
        "content" => renames.bare(Section::Content, name),
        "generated-artifact" => renames.bare(Section::GeneratedArtifacts, name),
        "persistent-volume" => renames.bare(Section::PersistentVolumes, name),
        // Either name may have dots of its own.
        "domain-controller" => name.match_indices('.').find_map(|(dot, _)| {
            let domain = renames.bare(Section::IdentityDomains, &name[..dot])?;
            Some(format!("{domain}.{}", renames.bare(Section::Nodes, &name[dot + 1..])?))
        }),
        _ => None,
    };
    Some(format!("provision.{kind}.{}", name?))
}
