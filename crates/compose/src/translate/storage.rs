//! `volumes`, `tmpfs`, `secrets` and `configs`.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{Fields, Translation, absolute, container::needs_allowance, names};
use crate::{Place, Result, tree::Node, units};

/// What a service's storage adds to its node's `runtime`.
#[derive(Default)]
pub(super) struct Storage {
    pub mounts: Vec<Value>,
    pub inventory: Vec<Value>,
}

struct Mount {
    source: Source,
    read_only: bool,
    place: Place,
}

enum Source {
    Anonymous,
    Volume(String),
    Host(PathBuf),
    /// With its options.
    Tmpfs(Vec<String>),
    Unsupported,
}

impl Translation<'_> {
    pub(super) fn storage(&mut self, node: &str, fields: &mut Fields<'_>) -> Result<Storage> {
        let mut mounts = IndexMap::new();
        for entry in fields.items("tmpfs")? {
            let (target, options) = entry.text()?.split_once(':').unwrap_or((entry.text()?, ""));
            let options = options.split(',').filter(|option| !option.is_empty()).map(str::to_owned).collect();
            let mount = Mount { source: Source::Tmpfs(options), read_only: false, place: entry.place.clone() };
            mounts.insert(target_of(target, &entry.place)?, mount);
        }
        for entry in fields.items("volumes")? {
            let (target, mount) =
                if entry.is_map() { self.long(fields.open("volumes", entry)?)? } else { self.short(&entry)? };
            mounts.insert(target, mount);
        }
        let mut storage = Storage::default();
        for (target, mount) in mounts {
            storage.mounts.extend(self.mount(node, &target, mount, fields)?);
        }
        for section in ["secrets", "configs"] {
            let grants = fields.items(section)?.into_iter().map(|entry| Grant::read(section, entry, fields));
            for (path, grant) in grants.collect::<Result<IndexMap<_, _>>>()? {
                storage.inventory.extend(self.grant(node, section, &path, grant)?);
            }
        }
        Ok(storage)
    }

    /// `[SOURCE:]TARGET[:MODE]`.
    fn short(&self, entry: &Node) -> Result<(String, Mount)> {
        let (text, place) = (entry.text()?, entry.place.clone());
        let is_windows = text.get(1..).and_then(|rest| rest.strip_prefix(':')).is_some_and(|rest| rest.contains(":/"));
        let (source, target, mode) = match text.split(':').collect::<Vec<_>>()[..] {
            [_, _, target, ..] if is_windows => (Source::Unsupported, target, ""),
            [target] => (Source::Anonymous, target, ""),
            [target, mode] if !mode.starts_with('/') && target.starts_with('/') => (Source::Anonymous, target, mode),
            [source, target] => (self.source(source, &place), target, ""),
            [source, target, mode] => (self.source(source, &place), target, mode),
            _ => return Err(entry.expected("`[SOURCE:]TARGET[:MODE]`")),
        };
        Ok((target_of(target, &place)?, Mount { source, read_only: mode.split(',').any(|it| it == "ro"), place }))
    }

    fn source(&self, written: &str, place: &Place) -> Source {
        match written {
            "" => Source::Anonymous,
            path if path.starts_with(['.', '/', '~']) => Source::Host(self.host_path(path, place)),
            name => Source::Volume(name.to_owned()),
        }
    }

    fn host_path(&self, written: &str, place: &Place) -> PathBuf {
        match Path::new(written).strip_prefix("~").ok().zip(self.variables.get("HOME")) {
            Some((below, home)) => Path::new(home).join(below),
            None => place.file.base.join(written),
        }
    }

    fn long(&self, mut terms: Fields<'_>) -> Result<(String, Mount)> {
        let (target, place) = (terms.need("target")?, terms.place.clone());
        let source = match (terms.text("type")?.as_deref().unwrap_or("volume"), terms.text("source")?) {
            ("volume", source) => source.map_or(Source::Anonymous, Source::Volume),
            ("bind", Some(path)) => Source::Host(self.host_path(&path, &place)),
            ("bind", None) => return Err(place.error("this needs `source`")),
            ("tmpfs", _) => {
                let mut tmpfs = terms.within("tmpfs")?;
                let size = tmpfs.read("size", units::bytes)?.map(|bytes| format!("size={bytes}"));
                let mode = tmpfs.read("mode", mode)?.map(|bits| format!("mode={bits:o}"));
                tmpfs.finish();
                Source::Tmpfs(size.into_iter().chain(mode).collect())
            }
            _ => Source::Unsupported,
        };
        let read_only = terms.flag("read_only")?.is_some();
        terms.finish();
        Ok((target_of(target.text()?, &target.place)?, Mount { source, read_only, place }))
    }

    /// Returns its entry in `runtime.mounts`, if that is where it goes.
    fn mount(&mut self, node: &str, target: &str, mount: Mount, fields: &Fields<'_>) -> Result<Option<Value>> {
        let Mount { source, read_only, place } = mount;
        let (kind, source, options) = match source {
            _ if ["/dev", "/proc", "/sys"].iter().any(|kernels| Path::new(target).starts_with(kernels)) => {
                fields.note(
                    "volumes",
                    &place,
                    format!("the mount on {target} is left out, since that is the kernel's"),
                );
                return Ok(None);
            }
            Source::Anonymous => ("volume", None, None),
            Source::Tmpfs(options) => ("tmpfs", None, Some(options)),
            Source::Volume(name) => {
                let access_mode = if read_only { "read_only" } else { "read_write" };
                let consumer = json!({ "node": node, "mount_destination": target, "access_mode": access_mode });
                let volume = self.volume(&name, &place)?;
                self.sections["persistent_volumes"][&volume]["consumers"]
                    .as_array_mut()
                    .into_iter()
                    .for_each(|all| all.push(consumer.clone()));
                return Ok(None);
            }
            Source::Host(path) if let Some(name) = self.inside_folder(&path) => {
                let how = if path.exists() {
                    "a copy of the host's files, which `reeve up` renews"
                } else {
                    "an empty directory"
                };
                let mount = if read_only { "a read-only mount: root can write there" } else { "a mount" };
                fields.note("volumes", &place, format!("{target} is {how}, and not {mount}"));
                self.copy(node, target, &path, name, &place);
                return Ok(None);
            }
            Source::Host(path) => {
                needs_allowance(fields, "volumes", "host-mounts");
                ("bind", Some(absolute(&path).display().to_string()), None)
            }
            Source::Unsupported => {
                fields.note(
                    "volumes",
                    &place,
                    format!("the mount on {target} is left out, since Linux has no such source"),
                );
                return Ok(None);
            }
        };
        let read_only = read_only.then_some(true);
        Ok(Some(
            json!({ "target": target, "source_kind": kind, "source": source, "options": options, "read_only": read_only }),
        ))
    }

    /// Declares content that puts a path of the project's at `target`, and returns its name.
    fn copy(&mut self, node: &str, target: &str, path: &Path, source: String, place: &Place) -> String {
        let (kind, field) = if path.is_file() { ("file", "path") } else { ("directory", "destination") };
        let name = self.names.claim(&format!("{node}-{}", target.rsplit('/').next().unwrap_or_default()), place);
        let source = path.exists().then_some(source);
        self.names_files |= source.is_some();
        self.declare("content", &name, json!({ "type": kind, "target": node, field: target, "source": source }));
        name
    }

    fn declaration(&self, section: &str, name: &str, naming: &Place) -> Result<Node> {
        let declared = self.declared[section].get(name).cloned();
        declared.ok_or_else(|| naming.error(format!("`{name}` is not among the file's `{section}`")))
    }

    /// The persistent volume of a volume, which is declared when the first service mounts it.
    fn volume(&mut self, name: &str, naming: &Place) -> Result<String> {
        if let Some(volume) = self.volumes.get(name) {
            return Ok(volume.clone());
        }
        let mut fields = Fields::of(self.declaration("volumes", name, naming)?, format!("volumes.{name}"), self.notes)?;
        // Every environment has volumes of its own, whatever they are called.
        fields.take("name");
        fields.leave_unless("driver", &["local"], "the volume is a local one");
        fields.leave_unless("external", &["false"], "the volume is the scenario's own, and starts empty");
        let volume = self.names.claim(name, &fields.place);
        fields.finish();
        let declaration = json!({ "lifecycle": "retain", "access_mode": "read_write_many", "consumers": [] });
        self.declare("persistent_volumes", &volume, declaration);
        self.volumes.insert(name.to_owned(), volume.clone());
        Ok(volume)
    }

    /// Declares a secret or a config as content. Returns its entry in the inventory, which gives its owner and mode.
    fn grant(&mut self, node: &str, section: &str, path: &str, grant: Grant) -> Result<Option<Value>> {
        let Grant { source, uid, gid, mode, place } = grant;
        let mut fields =
            Fields::of(self.declaration(section, &source, &place)?, format!("{section}.{source}"), self.notes)?;
        fields.take("name");
        let file = fields.text("file")?.map(|file| self.host_path(&file, &fields.place)).filter(|file| file.is_file());
        let from_variable = fields.text("environment")?.and_then(|name| self.variables.get(&name).cloned());
        let text = fields.text("content")?.or(from_variable).filter(|text| names::variable_ends(text).next().is_none());
        let name = match (file.and_then(|file| Some((self.inside_folder(&file)?, file))), text) {
            (Some((inside, file)), _) => self.copy(node, path, &file, inside, &place),
            (None, Some(text)) => {
                let name = self.names.claim(&format!("{node}-{source}"), &place);
                self.declare("content", &name, json!({ "type": "file", "target": node, "path": path, "text": text }));
                name
            }
            (None, None) => {
                let why = "it is left out, since it is neither a file in the project's folder nor a text that a scenario can hold";
                self.notes.add(&fields.place, format!("{section}.{source}"), why);
                return Ok(None);
            }
        };
        fields.finish();
        self.sections["content"][&name]["sensitive"] = (section == "secrets").then_some(true).into();
        Ok(Some(json!({ "path": path, "entry_type": "file", "uid": uid, "gid": gid, "mode": format!("{mode:04o}") })))
    }
}

/// A service's access to a secret or a config.
struct Grant {
    source: String,
    uid: Option<i64>,
    gid: Option<i64>,
    mode: u32,
    place: Place,
}

impl Grant {
    /// With the path of its file.
    fn read(section: &str, entry: Node, service: &Fields<'_>) -> Result<(String, Self)> {
        let mut grant = Self { source: String::new(), uid: None, gid: None, mode: 0o444, place: entry.place.clone() };
        let mut target = None;
        if entry.is_map() {
            let mut terms = service.open(section, entry)?;
            (grant.source, target) = (terms.need("source")?.text()?.to_owned(), terms.text("target")?);
            (grant.uid, grant.gid) = (terms.read("uid", Node::integer)?, terms.read("gid", Node::integer)?);
            grant.mode = terms.read("mode", mode)?.unwrap_or(grant.mode);
            terms.finish();
        } else {
            grant.source = entry.text()?.to_owned();
        }
        let home = Path::new(if section == "secrets" { "/run/secrets" } else { "/" });
        let path = home.join(target.as_ref().unwrap_or(&grant.source));
        Ok((target_of(&path.to_string_lossy(), &grant.place)?, grant))
    }
}

/// Octal with a leading `0` or `0o`, as YAML reads it, and otherwise decimal.
fn mode(node: &Node) -> Result<u32> {
    node.read("a mode, such as `0440`", |text| {
        let bits = u32::from_str_radix(text.trim_start_matches("0o"), if text.starts_with('0') { 8 } else { 10 });
        bits.ok().filter(|bits| *bits <= 0o7777)
    })
}

fn target_of(written: &str, place: &Place) -> Result<String> {
    let target = Some(written).filter(|it| it.starts_with('/')).map(|it| absolute(Path::new(it)).display().to_string());
    target.filter(|it| it != "/").ok_or_else(|| place.error("a mount's target must be an absolute path below `/`"))
}
