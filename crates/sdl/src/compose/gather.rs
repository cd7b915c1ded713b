//! Finds the files that a scenario needs, for whoever can read them.

use super::{
    lock::{self, LOCK_FILE, TRUST_FILE},
    resolve::{Request, beside},
};
use crate::{
    Bundle,
    decode::decode,
    limits::{self, Usage},
    model::Import,
    read,
    report::Findings,
    sources::without_bom,
};

impl Bundle {
    /// Adds the side file, and each module, lock file and trust policy that the root needs, at any depth.
    ///
    /// `read` is given a path from the root's folder, which never leaves it, and returns `None` if there is no such
    /// file. What is missing or malformed is left for [`validate`](crate::validate) to report.
    ///
    /// # Errors
    /// The first error of `read`.
    pub fn gather<E>(mut self, read: &mut dyn FnMut(&str) -> Result<Option<String>, E>) -> Result<Self, E> {
        if let Some(text) = read(&self.side_file_name())? {
            self = self.with_side_file(text);
        }
        let mut usage = Usage::default();
        let mut pending = vec![(String::new(), imports(self.root_text(), &mut usage))];
        let mut budget = limits::IMPORTS;
        while let Some((importer, wanted)) = pending.pop() {
            let policies = [LOCK_FILE, TRUST_FILE].map(|name| beside(&importer, name).unwrap_or_default());
            for path in policies.iter().filter(|_| !wanted.is_empty()) {
                if let Some(text) = if self.file(path).is_none() { read(path)? } else { None } {
                    self = self.with_file(path, text);
                }
            }
            let lock = self.file(&policies[0]).map(without_bom);
            let lock = lock.and_then(|text| lock::read(LOCK_FILE, text, 0, &mut usage, &mut Findings::default()));
            for Request { path, .. } in wanted.iter().filter_map(|it| Request::new(it, &importer, lock.as_ref()).ok()) {
                if budget == 0 || path == self.root_name() || self.file(&path).is_some() {
                    continue;
                }
                budget -= 1;
                if let Some(text) = read(&path)? {
                    pending.push((path.clone(), imports(&text, &mut usage)));
                    self = self.with_file(path, text);
                }
            }
        }
        Ok(self)
    }
}

fn imports(text: &str, usage: &mut Usage) -> Vec<Import> {
    // Most files import nothing, and need not be parsed twice to learn it.
    if !text.to_ascii_lowercase().contains("imports") {
        return Vec::new();
    }
    let findings = &mut Findings::default();
    let list = read::scenario(without_bom(text), 0, usage, findings).and_then(|mut tree| tree.remove("imports"));
    list.and_then(|mut list| decode(&mut list, "imports", findings)).unwrap_or_default()
}
