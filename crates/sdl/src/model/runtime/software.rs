//! Software that must, may or must not be on a node, however it gets there.

use std::collections::HashMap;

use reeve_contracts::constraint::{Membership, VersionRange, VersionRelation};

use super::{Package, PackageReference, ProfileDefinition, RuntimeConfiguration, SemanticContract, prelude::*};

words! {
    pub enum ComponentType {
        Application = "application", Framework = "framework", Library = "library", Container = "container",
        Platform = "platform", OperatingSystem = "operating_system", Device = "device", DeviceDriver = "device_driver",
        Firmware = "firmware", File = "file", Data = "data", Unknown = "unknown", Other = "other",
    }
    pub enum ComponentProvenance {
        PackageManager = "package_manager", DependencyManifest = "dependency_manifest",
        ImageMetadata = "image_metadata", Operator = "operator", SelfReported = "self_reported", Unknown = "unknown",
        Other = "other",
    }
    pub enum Presence { Required = "required", Optional = "optional", Forbidden = "forbidden" }
}

const FEW: Rule = items(0, 256);

record! {
    /// Software that must, may or must not be on a node, however it gets there.
    pub struct SoftwareComponent {
        component_id: String [identifier()],
        name: String [non_blank()],
        presence: Presence = Presence::Required,
        version?: String,
        version_constraint?: Option<VersionConstraint>,
        component_type: Governed<ComponentType> = ComponentType::Unknown,
        provenance: Governed<ComponentProvenance> = ComponentProvenance::Unknown,
        ecosystem?: String,
        purl?: String,
        cpe?: String,
        package_manager?: String,
        package_name?: String,
        package_version?: String,
        package_version_constraint?: Option<VersionConstraint>,
        package_ref?: Option<PackageReference>,
        package?: Option<Package>,
        repository_refs?: Vec<String> [FEW, identifier(), unique()],
        refinements?: Vec<Refinement> [FEW, unique_by("refinement_id")],
        manifest_path?: String [path().or_empty()],
        installed_paths?: Vec<String> [one_or_many(), path()],
        hashes?: Vec<ComponentHash>,
        description?: String,
    }
    check = Self::check;

    /// A checksum of a [`SoftwareComponent`].
    pub struct ComponentHash {
        algorithm: String [non_blank()],
        value: String [non_blank()],
    }

    /// The versions between two bounds, in the order that `relation` names.
    pub struct VersionConstraint {
        kind: String [one_of(&["version"])] = "version",
        relation: SemanticContract,
        lower?: Option<String> [length(1, 256)],
        upper?: Option<String> [length(1, 256)],
        lower_closed: bool = true,
        upper_closed: bool = true,
    }
    check = Self::check;

    /// The sources of software that a node must, may or must not have, and its trust in them.
    pub struct RepositoryState {
        repositories?: Vec<Repository> [FEW, unique_by("repository_id")],
        trust_bindings?: Vec<TrustBinding> [FEW, unique_by("trust_id")],
    }
    check = Self::check;

    /// A source of software, which a [`SoftwareComponent`] can depend on.
    pub struct Repository {
        repository_id: String [identifier()],
        presence: Presence = Presence::Required,
        trust_ref?: Option<String> [identifier()],
        refinements?: Vec<Refinement> [FEW, unique_by("refinement_id")],
    }
    check = |it: &Self, check| check_purposes(check, &it.refinements, &["repository-state"]);

    /// What a node trusts a [`Repository`] by.
    pub struct TrustBinding {
        trust_id: String [identifier()],
        presence: Presence = Presence::Required,
        refinements?: Vec<Refinement> [FEW, unique_by("refinement_id")],
    }
    check = |it: &Self, check| check_purposes(check, &it.refinements, &["repository-trust"]);

    /// A further demand, in the vocabulary of a domain profile.
    pub struct Refinement {
        refinement_id: String [identifier()],
        purpose: String,
        definition: ProfileDefinition,
        profile_value: Json,
    }
}

fn check_purposes(check: &mut Check<'_>, refinements: &[Refinement], purposes: &[&str]) {
    for (at, _) in refinements.iter().enumerate().filter(|(_, each)| !purposes.contains(&each.purpose.as_str())) {
        let purposes = crate::decode::listed(purposes.iter().copied(), "or");
        check.refuse(&format!("refinements/{at}/purpose"), format!("`purpose` must be {purposes} here"));
    }
}

impl VersionConstraint {
    #[doc(hidden)]
    pub fn range(&self) -> VersionRange {
        let SemanticContract { authority, contract_id, revision, digest } = self.relation.clone();
        VersionRange {
            relation: VersionRelation { authority, contract_id, revision, digest },
            lower: self.lower.clone(),
            upper: self.upper.clone(),
            lower_closed: self.lower_closed,
            upper_closed: self.upper_closed,
        }
    }

    fn check(&self, check: &mut Check<'_>) {
        let message = "a version constraint needs `lower` or `upper`, in order and spelt as its relation requires";
        check.require(self.range().is_sound(), "", message);
    }

    fn rules_out(&self, version: &str) -> bool {
        matches!(self.range().membership(version), Membership::Outside | Membership::Malformed)
    }
}

impl SoftwareComponent {
    fn check(&self, check: &mut Check<'_>) {
        check_purposes(check, &self.refinements, &["acquisition", "version-correspondence"]);
        for (field, version, constraint) in [
            ("version", &self.version, &self.version_constraint),
            ("package_version", &self.package_version, &self.package_version_constraint),
        ] {
            if !version.is_empty() && constraint.as_ref().is_some_and(|constraint| constraint.rules_out(version)) {
                check.refuse(field, format!("`{field}` is outside `{field}_constraint`"));
            }
        }
        if let Some(field) = self.package.as_ref().and_then(|package| self.disagreement(package)) {
            check.refuse(field, format!("`{field}` does not agree with `package`"));
        }
    }

    /// The first field that says something else than `package` does.
    fn disagreement(&self, package: &Package) -> Option<&'static str> {
        let differs = |ours: &str, theirs: &str| !ours.is_empty() && ours != theirs;
        let constraint = self.package_version_constraint.as_ref();
        let fields = [
            ("package_manager", differs(&self.package_manager, &package.manager)),
            ("package_name", differs(&self.package_name, &package.name)),
            ("package_version", differs(&self.package_version, &package.version)),
            ("package_version_constraint", constraint.is_some_and(|range| range.rules_out(&package.version))),
            ("package", self.package.as_ref().is_some_and(|own| own != package)),
        ];
        fields.into_iter().find_map(|(field, differs)| differs.then_some(field))
    }
}

impl RepositoryState {
    fn check(&self, check: &mut Check<'_>) {
        let bindings = self.trust_bindings.iter().map(|trust| (trust.trust_id.as_str(), trust.presence)).collect();
        for (at, repository) in self.repositories.iter().enumerate() {
            if let Some(trust) = &repository.trust_ref {
                check_need(check, &format!("repositories/{at}/trust_ref"), repository.presence, trust, &bindings);
            }
        }
    }
}

/// What something needs must be declared, and be there whenever it is.
fn check_need(check: &mut Check<'_>, path: &str, own: Presence, need: &str, declared: &HashMap<&str, Presence>) {
    match (own, declared.get(need)) {
        (_, None) => _ = check.refuse(path, format!("`{need}` is not declared in `repository_state`")),
        (Presence::Forbidden, _) | (_, Some(Presence::Required)) | (Presence::Optional, Some(Presence::Optional)) => {}
        (_, Some(other)) => _ = check.refuse(path, format!("what is `{own}` cannot depend on what is `{other}`")),
    }
}

/// A node's `packages`, by manager and name.
#[derive(Debug)]
#[doc(hidden)]
pub struct PackageIndex<'a>(HashMap<(&'a str, &'a str), Vec<&'a Package>>);

impl<'a> PackageIndex<'a> {
    pub fn new(packages: &'a [Package]) -> Self {
        let mut index = HashMap::<_, Vec<_>>::new();
        packages.iter().for_each(|package| index.entry((&*package.manager, &*package.name)).or_default().push(package));
        Self(index)
    }

    /// The package that `reference` picks, if there is exactly one.
    pub fn resolve(&self, reference: &'a PackageReference) -> Option<&'a Package> {
        let named = self.0.get(&(&*reference.manager, &*reference.name))?.iter();
        let mut fitting =
            named.filter(|each| reference.architecture.is_empty() || each.architecture == reference.architecture);
        fitting.next().filter(|_| fitting.next().is_none()).copied()
    }
}

/// The rules between a node's packages, components and repositories.
pub(super) fn check_inventory(runtime: &RuntimeConfiguration, check: &mut Check<'_>) {
    let keys = runtime.packages.iter().map(|package| Some((&package.manager, &package.name, &package.architecture)));
    check.distinct("packages", "package", keys);
    let packages = PackageIndex::new(&runtime.packages);
    let repositories = runtime.repository_state.iter().flat_map(|state| &state.repositories);
    let repositories = repositories.map(|each| (each.repository_id.as_str(), each.presence)).collect();
    for (at, component) in runtime.software_components.iter().enumerate() {
        let path = |field: &str| format!("software_components/{at}/{field}");
        for (index, id) in component.repository_refs.iter().enumerate() {
            check_need(check, &path(&format!("repository_refs/{index}")), component.presence, id, &repositories);
        }
        let Some(reference) = &component.package_ref else { continue };
        match packages.resolve(reference).map(|package| component.disagreement(package)) {
            None => {
                _ = check.refuse(&path("package_ref"), "`package_ref` must fit exactly one of the node's `packages`")
            }
            Some(Some(field)) => _ = check.refuse(&path(field), format!("`{field}` does not agree with `package_ref`")),
            Some(None) => {}
        }
    }
}
