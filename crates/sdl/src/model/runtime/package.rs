//! Installed packages, and the files that list a program's dependencies.

use super::prelude::*;
use crate::model::{Architecture, node::canonical_architecture, profile::is_inert_uri};

const HTTPS: Rule =
    text(is_public_https, "be an `https://` address with no credentials, spaces or fragment").or_variable();

static APT_NAME: Pattern = Pattern::new("[a-z0-9][a-z0-9+.-]{0,127}", "the name of a Debian package");
static APT_VERSION: Pattern = Pattern::new("[0-9][A-Za-z0-9.+:~_-]{0,255}", "the version of a Debian package");

record! {
    /// What a package manager has installed, at one version.
    pub struct Package {
        manager: String,
        name: String,
        version: String,
        /// `""` if the package runs on any.
        architecture?: String [before(architecture).or_empty().or_variable()],
        source?: String,
        purl?: String,
        repository?: Option<AptRepository>,
    }
    check = Self::check;

    /// Picks one of a node's `packages`.
    pub struct PackageReference {
        manager: String [non_empty()],
        name: String [non_empty()],
        architecture?: String [before(architecture).or_empty().or_variable()],
    }

    /// An entry of APT's sources, from which a [`Package`] comes.
    pub struct AptRepository {
        repository_profile: String [one_of(&["apt"])],
        profile_version: String [one_of(&["1"])],
        uri: String [HTTPS],
        suite: String [pattern!("[A-Za-z0-9][A-Za-z0-9.+_~:-]{0,127}", "a suite, such as `bookworm`")],
        components: Vec<String> [
            before(sorted), items(1, 32), unique(),
            pattern!("[A-Za-z0-9][A-Za-z0-9.+_~-]{0,127}", "a component, such as `main`"),
        ],
        signing_key: SigningKey,
    }

    /// The OpenPGP key of an [`AptRepository`], pinned by its digest.
    pub struct SigningKey {
        uri: String [HTTPS],
        format: String [one_of(&["openpgp-ascii-armored", "openpgp-binary"])],
        digest: String [pattern!("sha256:[a-f0-9]{64}", "`sha256:` and 64 hexadecimal digits").or_variable()],
    }

    /// A file such as `package-lock.json`.
    pub struct DependencyManifest {
        ecosystem: String,
        path: String [path()],
        format?: String,
        name?: String,
        version?: String,
    }
}

fn is_public_https(uri: &str) -> bool {
    uri.len() <= 2048 && uri.starts_with("https://") && is_one_word(uri) && !uri.contains('#') && is_inert_uri(uri)
}

/// Spells it as a node's `architecture` is spelt.
fn architecture(tree: &mut Tree) -> Result<(), String> {
    let Value::Text(word) = &mut tree.value else { return Ok(()) };
    *word = word.to_lowercase();
    if is_extension(word) {
        return Ok(());
    }
    fold(tree);
    canonical_architecture(tree)?;
    let is_known = Architecture::ALL.iter().any(|known| tree.text() == Some(known.as_str()));
    demand(is_known, "be `x86_64`, `aarch64` or `x-OWNER:TERM`")
}

fn sorted(tree: &mut Tree) -> Result<(), String> {
    if let Value::List(items) = &mut tree.value {
        items.sort_by(|left, right| left.text().cmp(&right.text()));
    }
    Ok(())
}

impl Package {
    fn check(&self, check: &mut Check<'_>) {
        if self.repository.is_some() {
            check.require(self.manager == "apt", "manager", "a package from an APT repository needs `manager: apt`");
            for (field, text, pattern) in [("name", &self.name, &APT_NAME), ("version", &self.version, &APT_VERSION)] {
                let holds = is_variable(text) || pattern.matches(text);
                check.require(holds, field, &format!("`{field}` must be spelt as APT spells one"));
            }
        }
    }
}
