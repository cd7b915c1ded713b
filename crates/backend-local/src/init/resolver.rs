//! Where a node looks up the names that are not in `/etc/hosts`.

use super::{
    content::Contents,
    files::{self, Ownership},
    root::Root,
};
use crate::{fault::Result, protocol::Difference, supervisor::template::NAME_SERVICES};

pub(crate) const RESOLVER_FILE: &str = "/etc/resolv.conf";

/// A node has none until it is given one, and its files are its own until then.
#[derive(Default)]
pub(super) struct Resolver {
    is_set: bool,
}

impl Resolver {
    pub(super) fn set(&mut self, root: &mut Root, contents: &Contents, text: &str) -> Result<()> {
        if text.is_empty() && !self.is_set {
            return Ok(());
        }
        let hosts = if text.is_empty() { "hosts: files" } else { "hosts: files dns" };
        let services = NAME_SERVICES.replace("hosts: files", hosts);
        for (path, text) in [(RESOLVER_FILE, text), ("/etc/nsswitch.conf", &services)] {
            if !contents.is_claimed(path) {
                files::write(root, path, text.as_bytes(), Ownership::root(0o644))?;
            }
        }
        self.is_set = !text.is_empty();
        Ok(())
    }

    pub(super) fn check(contents: &Contents, text: &str) -> Difference {
        let differs = !contents.is_claimed(RESOLVER_FILE) && files::read_text(RESOLVER_FILE) != text;
        differs.then(|| format!("{RESOLVER_FILE} has other bytes"))
    }
}
