//! Works out what a scenario's lock file should say.

use std::collections::HashMap;

use reeve_contracts::{Digest, canonical};
use serde_json::json;

use super::{
    Composer,
    gather::{self, Policies},
    lock::{self, LOCK_FILE, Lock, LockedImport},
    registry::{Pulled, Supplier},
    resolve::{Request, locked_record},
};
use crate::{
    Bundle, Report,
    limits::Usage,
    model::{Import, ModuleDescriptor},
    report::Findings,
    sources::{ROOT, Sources, without_bom},
};

/// A scenario's imports as they resolve today, whatever its lock file pins.
///
/// Only a `locked:` import keeps its record, since nothing else says where it comes from.
#[derive(Debug)]
pub struct Resolution {
    bundle: Bundle,
    pulls: HashMap<String, Pulled>,
    saved: Option<Lock>,
}

impl Resolution {
    /// `root` has only the scenario's own file.
    ///
    /// # Errors
    /// The first error of `supplier`.
    pub fn gather<E>(root: Bundle, supplier: &mut dyn Supplier<Error = E>) -> Result<Self, E> {
        let (usage, findings) = (&mut Usage::default(), &mut Findings::default());
        let saved = supplier.read(LOCK_FILE)?;
        let saved: Option<Lock> = saved.and_then(|text| lock::read(LOCK_FILE, without_bom(&text), 0, usage, findings));
        let imports = gather::imports(root.root_text(), usage);
        let kept = imports.iter().filter_map(|it| locked_record(saved.as_ref(), it.source.strip_prefix("locked:")?));
        let kept = json!({"imports": kept.collect::<Vec<_>>()});
        let (bundle, pulls) = gather::gather(root.with_file(LOCK_FILE, kept.to_string()), supplier)?;
        Ok(Self { bundle, pulls, saved })
    }

    /// What was read, for showing a report.
    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }

    /// The lock file that is there now, if it is well formed.
    pub fn saved(&self) -> Option<&Lock> {
        self.saved.as_ref()
    }

    /// A record for each import of the root file, in order.
    ///
    /// # Errors
    /// If a file is malformed, or an import does not resolve.
    pub fn lock(&self) -> Result<Lock, Report> {
        let (sources, mut usage, mut findings) = (Sources::of(&self.bundle), Usage::default(), Findings::default());
        let policies = Policies::of(&self.bundle, "", &mut usage);
        let mut composer = Composer::new(&sources, &mut usage, &mut findings);
        let records = composer.read(ROOT).and_then(|root| {
            let imports = root.document.imports.clone();
            composer.expand(root, ROOT)?;
            imports.iter().map(|import| self.record(import, &policies, &mut composer)).collect()
        });
        let imports = records.ok_or_else(|| Report::new(findings, &sources))?;
        Ok(Lock { schema_version: "raes-lock/v1".into(), imports })
    }

    fn record(&self, import: &Import, policies: &Policies, composer: &mut Composer<'_>) -> Option<LockedImport> {
        if let Some(reference) = import.source.strip_prefix("locked:") {
            return locked_record(policies.lock.as_ref(), reference).cloned();
        }
        let request = Request::new(import, "", policies).ok()?;
        let file = composer.sources.find(&request.path)?;
        let (resolved_source, module, manifest_digest, content_digest, signer_id) = match &request.wanted {
            Some(wanted) => {
                let Pulled { module, manifest_digest, content_digest, signer_id } =
                    self.pulls.get(&request.path)?.clone();
                let resolved = format!("{}/{}@{manifest_digest}", wanted.registry, wanted.repository);
                (resolved, module, manifest_digest.to_string(), content_digest, signer_id)
            }
            None => {
                let digest = Digest::of(composer.sources.get(file).raw.as_bytes());
                (request.path, composer.read(file)?.document.module?, String::new(), digest, String::new())
            }
        };
        Some(LockedImport {
            source: import.full_source(),
            namespace: import.namespace.clone(),
            requested_version: crate::name::given(&import.version).unwrap_or("*").to_owned(),
            resolved_source,
            export_hash: module.export_hash(),
            module_id: module.id,
            module_version: module.version,
            manifest_digest,
            content_digest: content_digest.to_string(),
            signer_id,
        })
    }
}

impl Lock {
    /// The text of the file, laid out as RAES 5.0.0 does.
    pub fn to_text(&self) -> String {
        let mut document = json!(self);
        document.sort_all_objects();
        format!("{document:#}\n")
    }
}

impl ModuleDescriptor {
    /// What a lock file records of the module's exports.
    #[doc(hidden)]
    pub fn export_hash(&self) -> String {
        canonical::digest(&json!(self.exports)).map(|digest| digest.hex()).unwrap_or_default()
    }
}
