//! The concerns that a plan has authority over.

use std::{ops::Range, sync::LazyLock};

use reeve_contracts::{ObservationStrength, VerificationScope};

use crate::{compiled::RUNTIME, runtime};

/// Changes whenever the table does, so that a stored summary of authority is known to be out of date.
pub(super) const VERSION: u32 = 1;

/// One thing about a resource that an author can ask for.
pub(crate) struct Concern {
    pub(crate) kind: &'static str,
    /// The dotted path below the declaration, with its leading dot.
    pub(crate) field: String,
    pub(crate) payload_pointer: String,
    /// How closely it must be observed where it is open and unwritten.
    pub(super) scope: Option<VerificationScope>,
    pub(super) strength: Option<ObservationStrength>,
    /// The index in [`runtime::CONCERNS`], for one of those.
    pub(crate) runtime: Option<usize>,
}

/// The kind under which the three concerns of the operating system are observed, disclosed and waived.
pub(crate) const OPERATING_SYSTEM: &str = "operating-system";

/// Kind, field and payload pointer.
const PLAIN: [(&str, &str, &str); 11] = [
    ("content-type", ".type", "/spec/type"),
    ("domain-topology", ".topology", "/domain_topology"),
    ("generated-artifact", "", "/spec"),
    ("persistent-volume", "", "/spec"),
    ("service-content-materialization", ".service_materialization", "/service_materialization"),
    ("service-search-index-schema-materialization", ".service_materialization", "/service_materialization"),
    ("node-type", ".type", "/node_kind"),
    ("os-family", ".os", "/os_family"),
    ("os-distribution", ".os_distribution", "/os_distribution"),
    ("os-version", ".os_version", "/os_version"),
    ("node-architecture", ".architecture", "/architecture"),
];

pub(super) const CONTENT_TYPE: usize = 0;
/// Type, the three of the operating system, and architecture. The `runtime` concerns follow them.
pub(super) const NODE_SCALARS: Range<usize> = 6..PLAIN.len();

pub(super) static CONCERNS: LazyLock<Vec<Concern>> = LazyLock::new(|| {
    let plain = PLAIN.iter().map(|&(kind, field, pointer)| Concern {
        kind,
        field: field.to_owned(),
        payload_pointer: pointer.to_owned(),
        scope: None,
        strength: None,
        runtime: None,
    });
    let runtime = runtime::CONCERNS.iter().enumerate().map(|(index, concern)| Concern {
        kind: concern.kind,
        field: format!(".runtime.{}", concern.path),
        payload_pointer: format!("{RUNTIME}/{}", concern.path.replace('.', "/")),
        scope: concern.scope,
        strength: concern.strength,
        runtime: Some(index),
    });
    plain.chain(runtime).collect()
});

pub(super) fn index_of(kind: &str) -> Option<usize> {
    PLAIN.iter().position(|(known, ..)| *known == kind)
}

impl Concern {
    pub(crate) fn is_operating_system(&self) -> bool {
        self.kind.starts_with("os-")
    }

    /// The name that observations, disclosures and waivers use.
    pub(crate) fn observed_as(&self) -> &'static str {
        if self.is_operating_system() { OPERATING_SYSTEM } else { self.kind }
    }
}
