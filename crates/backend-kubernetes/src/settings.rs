//! The options that an operator gives this backend.

use std::collections::BTreeMap;

use ipnet::IpNet;
use reeve_backend::Error;
use reeve_blueprint::{Allowance, ImageMap};
use serde::{Deserialize, Serialize};

use crate::Result;

/// Those that say where nodes run, or what they can reach.
pub(crate) const OPERATORS: [&str; 5] = ["context", "dns", "network-policy", "storage-class", "volume-size"];

/// What is known of the cluster's network plugin.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Enforcement {
    /// It is tried before anything is built.
    Verify,
    Trusted,
    Unenforced,
}

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub images: ImageMap,
    /// The distribution and the version of the default image, on the word of whoever chose it.
    pub system: Option<(String, String)>,
    pub allowed: Allowance,
    pub context: Option<String>,
    /// Where the cluster's name server is, if it is no pod of `kube-system`.
    pub dns: Option<IpNet>,
    pub enforcement: Enforcement,
    pub storage: Storage,
}

/// What a new volume asks for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Storage {
    pub class: Option<String>,
    pub size: String,
}

impl Settings {
    pub(crate) fn new() -> Self {
        Self {
            images: ImageMap::new("REEVE_KUBERNETES_IMAGE"),
            allowed: Allowance::default(),
            system: None,
            context: None,
            dns: None,
            enforcement: Enforcement::Verify,
            storage: Storage { class: None, size: "1Gi".into() },
        }
    }

    /// These settings, with `options` on top.
    pub(crate) fn with(mut self, options: &BTreeMap<String, String>) -> Result<Self> {
        self.allowed = self.allowed.with(options)?;
        for (key, value) in options {
            let not = |wanted: &str| Error::failed(format!("`{key}` is {wanted}, and not {value:?}")).without_effect();
            match (key.as_str(), value.as_str()) {
                ("allow", _) => {}
                ("context", _) => self.context = Some(value.clone()),
                ("dns", _) => {
                    let address = value.parse::<std::net::IpAddr>().map_err(|_| not("an IP address"))?;
                    self.dns = Some(address.into());
                }
                ("image-os", _) => {
                    let (distribution, version) = value.rsplit_once(':').ok_or_else(|| not("like `debian:13`"))?;
                    self.system = Some((distribution.into(), version.into()));
                }
                ("network-policy", "verify") => self.enforcement = Enforcement::Verify,
                ("network-policy", "trusted") => self.enforcement = Enforcement::Trusted,
                ("network-policy", "unenforced") => self.enforcement = Enforcement::Unenforced,
                ("network-policy", _) => return Err(not("`verify`, `trusted` or `unenforced`")),
                ("storage-class", _) => self.storage.class = Some(value.clone()),
                ("volume-size", _) if is_size(value) => self.storage.size.clone_from(value),
                ("volume-size", _) => return Err(not("a size such as `500Mi` or `10Gi`")),
                _ if self.images.take(key, value)? => {}
                _ => {
                    let known = OPERATORS.join("`, `");
                    let message =
                        format!("`kubernetes` has no option `{key}`; it takes `{known}`, `image` and `image-os`");
                    return Err(Error::failed(message).without_effect());
                }
            }
        }
        Ok(self)
    }
}

fn is_size(text: &str) -> bool {
    let number = ["Mi", "Gi", "Ti", "M", "G", "T"].iter().find_map(|unit| text.strip_suffix(unit));
    number.is_some_and(|number| number.parse::<std::num::NonZeroU32>().is_ok())
}
