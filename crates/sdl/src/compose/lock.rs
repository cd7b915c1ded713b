//! `raes.lock.json` and `raes-trust.yaml`, which govern the imports of the files in their folder.

use crate::{
    decode::{Decode, ROOT_LABEL, decode},
    limits::Usage,
    model::prelude::*,
    read::yaml,
    report::Findings,
};

pub const LOCK_FILE: &str = "raes.lock.json";
pub(crate) const TRUST_FILE: &str = "raes-trust.yaml";

record! {
    /// What each import resolved to when it was locked.
    pub struct Lock {
        schema_version: String = "raes-lock/v1",
        imports?: Vec<LockedImport>,
    }

    pub struct LockedImport {
        source: String,
        namespace: String,
        requested_version: String = "*",
        resolved_source: String,
        module_id: String,
        module_version: String,
        manifest_digest: String,
        content_digest: String,
        export_hash: String,
        signer_id?: String,
    }

    /// Where modules may come from.
    pub struct TrustPolicy [empty_if_null()] {
        schema_version: String = "raes-trust/v1",
        allow_unsigned_local_sources: bool = true,
        registries?: Map<RegistryPolicy>,
    }

    pub struct RegistryPolicy {
        require_signatures: bool = true,
        trusted_signers?: Map<String>,
        allow_insecure_http?: bool,
    }
}

/// Reads either file. JSON is YAML but for its tabs, which are never inside a string.
pub(super) fn read<T: Decode>(
    name: &str,
    text: &str,
    file: u32,
    usage: &mut Usage,
    findings: &mut Findings,
) -> Option<T> {
    let text = if name == LOCK_FILE { &text.replace('\t', " ") } else { text };
    decode(&mut yaml::parse(text, file, usage, findings)?, ROOT_LABEL, findings)
}
