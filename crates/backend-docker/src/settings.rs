//! The options that an operator gives this backend.

use std::collections::BTreeMap;

use reeve_backend::{Error, model::Source};
use reeve_blueprint::Allowance;

use crate::Result;

/// It has `sh`, coreutils and `python3`, and `apt-get` to make the tools image with.
const DEFAULT_IMAGE: &str = "python:3.13-slim";

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    /// For a node without a `source`.
    pub image: String,
    /// An image with `sh`, `ip` and `nft`. With none, one is made from `image`.
    pub tools_image: Option<String>,
    /// By the name of a source, by its `NAME:VERSION`, or under `*` for all others.
    images: BTreeMap<String, String>,
    pub allowed: Allowance,
}

impl Settings {
    pub(crate) fn new() -> Self {
        let image = std::env::var("REEVE_DOCKER_IMAGE").ok().filter(|image| !image.is_empty());
        let image = image.unwrap_or_else(|| DEFAULT_IMAGE.into());
        Self { image, tools_image: None, images: BTreeMap::new(), allowed: Allowance::default() }
    }

    /// These settings, with `options` on top.
    pub(crate) fn with(mut self, options: &BTreeMap<String, String>) -> Result<Self> {
        let refused = |message: String| Error::failed(message).without_effect();
        self.allowed = self.allowed.with(options)?;
        for (key, value) in options {
            match (key.as_str(), key.strip_prefix("image:")) {
                ("allow", _) => {}
                ("image", _) => self.image.clone_from(value),
                ("tools-image", _) => self.tools_image = Some(value.clone()),
                (_, Some(source)) => drop(self.images.insert(source.to_owned(), value.clone())),
                _ => {
                    return Err(refused(format!("`docker` has no option `{key}`; it takes `image` and `tools-image`")));
                }
            }
        }
        match options.iter().find(|(key, image)| *key != "allow" && !is_reference(image)) {
            Some((_, image)) => Err(refused(format!("{image:?} is not the name of an image"))),
            None => Ok(self),
        }
    }

    pub(crate) fn image_of(&self, source: Option<&Source>) -> String {
        source.map_or_else(|| self.image.clone(), |it| self.mapped(it).cloned().unwrap_or_else(|| authored(it)))
    }

    /// The image that the operator has put in a source's place.
    pub(crate) fn mapped(&self, source: &Source) -> Option<&String> {
        [authored(source).as_str(), &source.name, "*"].into_iter().find_map(|key| self.images.get(key))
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
pub(crate) fn is_reference(text: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:@".contains(&byte))
    };
    text.len() <= 512 && text.split('/').all(is_part)
}
