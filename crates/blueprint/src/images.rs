//! Which image a node runs.

use std::collections::BTreeMap;

use reeve_backend::{Address, Error, Offer, model::Source};

use crate::Survey;

/// It has `sh`, coreutils, `python3` and `apt-get`.
const DEFAULT_IMAGE: &str = "python:3.13-slim";

/// A manifest lists releases ahead of any scenario, so these are the ones that a node may name.
const RELEASES: [(&str, &str); 4] = [
    ("debian", "9 10 11 12 13 14"),
    ("ubuntu", "14.04 16.04 18.04 20.04 22.04 24.04 24.10 25.04 25.10 26.04"),
    ("rocky-linux", "8 9 10"),
    ("red-hat-enterprise-linux", "7 8 9 10"),
];

/// The [`offer`](crate::offer) of a backend whose nodes start from images.
pub fn offer_of_images(name: &str, version: &str, configured: impl IntoIterator<Item = &'static str>) -> Offer {
    let releases = RELEASES.iter().flat_map(|(name, all)| all.split(' ').map(move |version| (*name, version)));
    let offer = crate::offer(name, version, configured);
    releases
        .fold(offer, |offer, (distribution, version)| offer.operating_system("linux", distribution, version))
        .architectures(["x86_64", "aarch64"])
        .account_features(["groups", "home", "shell", "disabled", "auth_method", "credential_bindings"])
}

/// The images that the operator has chosen.
#[derive(Debug, Clone)]
pub struct ImageMap {
    /// For a node without a `source`.
    pub default: String,
    /// By the name of a source, by its `NAME:VERSION`, or under `*` for all others.
    images: BTreeMap<String, String>,
}

impl ImageMap {
    /// `variable` is the one in the environment that may name the default.
    pub fn new(variable: &str) -> Self {
        let default = std::env::var(variable).ok().filter(|image| !image.is_empty());
        Self { default: default.unwrap_or_else(|| DEFAULT_IMAGE.into()), images: BTreeMap::new() }
    }

    /// Reads a backend's option, if it is `image` or `image:NAME`.
    pub fn take(&mut self, key: &str, value: &str) -> Result<bool, Error> {
        match key.strip_prefix("image:") {
            Some(source) => drop(self.images.insert(source.to_owned(), image_reference(value)?)),
            None if key == "image" => self.default = image_reference(value)?,
            None => return Ok(false),
        }
        Ok(true)
    }

    pub fn of(&self, source: Option<&Source>) -> String {
        source.map_or_else(|| self.default.clone(), |it| self.mapped(it).cloned().unwrap_or_else(|| authored(it)))
    }

    /// The image that the operator has put in a source's place.
    pub fn mapped(&self, source: &Source) -> Option<&String> {
        [authored(source).as_str(), &source.name, "*"].into_iter().find_map(|key| self.images.get(key))
    }
}

/// The value of an option that names an image.
pub fn image_reference(text: &str) -> Result<String, Error> {
    let refused = || Error::failed(format!("{text:?} is not the name of an image")).without_effect();
    is_reference(text).then(|| text.to_owned()).ok_or_else(refused)
}

impl Survey<'_> {
    /// It is an error if a node's image has a name that no image can have.
    pub fn check_image_name(&mut self, node: &Address, reference: &str) {
        if !is_reference(reference) {
            let message = format!("{reference:?} cannot name an image; map the source to one with `--image NAME=REF`");
            self.conflict("not-an-image", node, message);
        }
    }
}

fn authored(Source { name, version, .. }: &Source) -> String {
    let is_pinned = name.rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
    match version.as_str() {
        "*" | "" if is_pinned => name.clone(),
        "*" | "" => format!("{name}:latest"),
        digest if digest.starts_with("sha256:") => format!("{name}@{digest}"),
        tag => format!("{name}:{tag}"),
    }
}

/// Whether a text can name an image. It goes into the path of a request, where `..` or `?` would mean something else.
pub fn is_reference(text: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:@".contains(&byte))
    };
    text.len() <= 512 && text.split('/').all(is_part)
}
