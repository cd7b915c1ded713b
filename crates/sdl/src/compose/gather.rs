//! Finds the files that a scenario needs, for whoever can read them.

use std::collections::HashMap;

use super::{
    lock::{self, LOCK_FILE, Lock, TRUST_FILE, TrustPolicy},
    registry::{Pulled, Supplier, is_pulled},
    resolve::{Request, beside},
};
use crate::{
    Bundle,
    decode::{Decode, decode},
    limits::{self, Usage},
    model::Import,
    read,
    report::Findings,
    sources::without_bom,
};

/// What governs the imports of one file.
pub(super) struct Policies {
    pub(super) lock: Option<Lock>,
    pub(super) trust: Option<TrustPolicy>,
}

impl Policies {
    /// Those beside `path`. One that is malformed counts as absent here, and validation reports it.
    pub(super) fn of(bundle: &Bundle, path: &str, usage: &mut Usage) -> Self {
        fn read<T: Decode>(bundle: &Bundle, path: &str, name: &str, usage: &mut Usage) -> Option<T> {
            lock::read(name, without_bom(bundle.file(&beside(path, name)?)?), 0, usage, &mut Findings::default())
        }
        Self { lock: read(bundle, path, LOCK_FILE, usage), trust: read(bundle, path, TRUST_FILE, usage) }
    }
}

impl Bundle {
    /// Adds the side file, the project's files, and each module, lock file and trust policy that the root needs, at any depth.
    ///
    /// What is missing or malformed is left for [`validate`](crate::validate) to report.
    ///
    /// # Errors
    /// The first error of `supplier`.
    #[doc(hidden)]
    pub fn gather<E>(mut self, supplier: &mut dyn Supplier<Error = E>) -> Result<Self, E> {
        if let Some(text) = supplier.read(&self.side_file_name())? {
            self = self.with_side_file(text);
        }
        gather(crate::project::gather(self, supplier)?, supplier).map(|(bundle, _)| bundle)
    }
}

/// Adds what the imports need. Also gives what was pulled, by path.
pub(super) fn gather<E>(
    mut bundle: Bundle,
    supplier: &mut dyn Supplier<Error = E>,
) -> Result<(Bundle, HashMap<String, Pulled>), E> {
    let (mut usage, mut pulls, mut budget) = (Usage::default(), HashMap::new(), limits::IMPORTS);
    // A file, the file whose policies govern it, and its imports.
    let mut pending = vec![(String::new(), String::new(), imports(bundle.root_text(), &mut usage))];
    while let Some((importer, governor, wanted)) = pending.pop() {
        for path in [LOCK_FILE, TRUST_FILE].iter().filter(|_| !wanted.is_empty()).filter_map(|it| beside(&governor, it))
        {
            if let Some(text) = if bundle.file(&path).is_none() { supplier.read(&path)? } else { None } {
                bundle = bundle.with_file(path, text);
            }
        }
        let policies = Policies::of(&bundle, &governor, &mut usage);
        for Request { path, wanted, .. } in wanted.iter().filter_map(|it| Request::new(it, &importer, &policies).ok()) {
            // Each import of one module may have its own pins and policy, so each is pulled.
            let is_new = path != bundle.root_name() && bundle.file(&path).is_none();
            if budget == 0 || !(is_new || wanted.is_some()) {
                continue;
            }
            budget -= 1;
            if let Some(wanted) = wanted {
                pulls.insert(path.clone(), supplier.pull(&wanted)?);
            }
            if let Some(text) = supplier.read(&path)? {
                let governor = if is_pulled(&path) { &governor } else { &path };
                pending.push((path.clone(), governor.clone(), imports(&text, &mut usage)));
                bundle = bundle.with_file(path, text);
            }
        }
    }
    Ok((bundle, pulls))
}

pub(super) fn imports(text: &str, usage: &mut Usage) -> Vec<Import> {
    // Most files import nothing, and need not be parsed twice to learn it.
    if !text.to_ascii_lowercase().contains("imports") {
        return Vec::new();
    }
    let findings = &mut Findings::default();
    let list = read::scenario(without_bom(text), 0, usage, findings).and_then(|mut tree| tree.remove("imports"));
    list.and_then(|mut list| decode(&mut list, "imports", findings)).unwrap_or_default()
}
