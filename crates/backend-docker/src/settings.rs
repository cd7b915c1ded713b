//! The options that an operator gives this backend.

use std::collections::BTreeMap;

use reeve_backend::Error;
use reeve_blueprint::{Allowance, ImageMap, image_reference};

use crate::Result;

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    /// An image with `sh`, `ip` and `nft`. With none, one is made from the default image.
    pub tools_image: Option<String>,
    pub images: ImageMap,
    pub allowed: Allowance,
}

impl Settings {
    pub(crate) fn new() -> Self {
        Self { tools_image: None, images: ImageMap::new("REEVE_DOCKER_IMAGE"), allowed: Allowance::default() }
    }

    /// These settings, with `options` on top.
    pub(crate) fn with(mut self, options: &BTreeMap<String, String>) -> Result<Self> {
        self.allowed = self.allowed.with(options)?;
        for (key, value) in options {
            match key.as_str() {
                "allow" => {}
                "tools-image" => self.tools_image = Some(image_reference(value)?),
                _ if self.images.take(key, value)? => {}
                _ => {
                    let message = format!("`docker` has no option `{key}`; it takes `image` and `tools-image`");
                    return Err(Error::failed(message).without_effect());
                }
            }
        }
        Ok(self)
    }
}
