use std::{fs, path::PathBuf};

use reeve_bundle::Registries;
use reeve_contracts::Digest;
use reeve_sdl::{Parameters, lock::Lock};
use tar::EntryType::{Regular, Symlink};
use tempfile::TempDir;

use crate::registry::{Registry, archive, key, public};

const SIGNER: u8 = 1;

/// A scenario that imports `acme/kit` from a registry that it trusts.
struct Project {
    folder: TempDir,
    registry: Registry,
    registries: Registries,
}

fn kit(version: &str) -> Vec<u8> {
    let kit = format!(
        "name: kit\nmodule: {{id: acme/kit, version: '{version}', exports: {{nodes: [db]}}}}\n\
         imports: [{{path: part.yaml, namespace: p}}]\nnodes: {{db: {{type: compute, description: '{version}'}}}}"
    );
    let part = "name: part\nmodule: {id: acme/part, version: '1'}\nnodes: {inner: {type: compute}}";
    // A policy inside a module has no say.
    archive(&[
        ("src/kit.yaml", Regular, kit.as_str()),
        ("src/part.yaml", Regular, part),
        ("src/raes-trust.yaml", Regular, "["),
    ])
}

impl Project {
    fn new(versions: &[&str]) -> Self {
        let (folder, registry) = (TempDir::new().unwrap(), Registry::start());
        versions.iter().for_each(|version| _ = registry.publish(version, kit(version), &key(SIGNER)));
        let project =
            Self { registries: Registries::default().with_cache(folder.path().join("cache")), folder, registry };
        project.trust(&format!("trusted_signers: {{release: '{}'}}", public(&key(SIGNER))));
        project.import("version: '~=1.0'");
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn trust(&self, policy: &str) {
        let text =
            format!("allow_unsigned_local_sources: false\nregistries: {{'{}': {{{policy}}}}}", self.registry.address);
        fs::write(self.path("raes-trust.yaml"), text).unwrap();
    }

    fn import(&self, fields: &str) {
        let import = format!("{{source: 'oci:{}/acme/kit', namespace: k, {fields}}}", self.registry.address);
        fs::write(self.path("lab.yaml"), format!("name: lab\nimports: [{import}]")).unwrap();
    }

    fn lock(&self) -> Lock {
        let lock = reeve_bundle::resolve(self.path("lab.yaml"), &self.registries).unwrap().lock().unwrap();
        fs::write(self.path("raes.lock.json"), lock.to_text()).unwrap();
        lock
    }

    /// The version that was imported, or why none was.
    fn load(&self) -> Result<String, String> {
        let bundle =
            reeve_bundle::read_with(self.path("lab.yaml"), &self.registries).map_err(|error| error.to_string())?;
        let scenario = reeve_sdl::load(&bundle, &Parameters::new()).map_err(|report| report.to_string())?;
        assert_eq!(scenario.nodes.len(), 2);
        Ok(scenario.nodes["k.db"].description.clone())
    }

    #[track_caller]
    fn refuses(&self, words: &str) {
        let why = self.load().unwrap_err();
        assert!(why.contains(words), "{why}");
    }
}

#[test]
fn the_highest_version_that_will_do_is_imported() {
    let project = Project::new(&["1.2", "2.0", "1.10", "latest"]);
    assert_eq!(project.load().as_deref(), Ok("1.10"));
    project.import("");
    assert_eq!(project.load().as_deref(), Ok("2.0"));
    project.import("version: '3'");
    project.refuses("no tag for the version `3`");
}

#[test]
fn a_locked_module_stays_and_needs_no_registry() {
    let project = Project::new(&["1.0"]);
    let record = project.lock().imports.remove(0);
    assert_eq!((&*record.signer_id, record.content_digest), ("release", Digest::of(&kit("1.0")).to_string()));
    project.registry.publish("1.1", kit("1.1"), &key(SIGNER));
    project.registry.state().requests.clear();
    assert_eq!(project.load().as_deref(), Ok("1.0"));
    assert_eq!(project.registry.state().requests, [""; 0]);
    assert_eq!(project.lock().imports[0].module_version, "1.1");
}

#[test]
fn a_locked_source_keeps_its_record() {
    let project = Project::new(&["1.0"]);
    let lock = project.lock();
    let import = format!("{{source: 'locked:{}', namespace: k}}", lock.imports[0].resolved_source);
    fs::write(project.path("lab.yaml"), format!("name: lab\nimports: [{import}]")).unwrap();
    project.registry.publish("1.1", kit("1.1"), &key(SIGNER));
    assert_eq!(project.lock(), lock);
    assert_eq!(project.load().as_deref(), Ok("1.0"));
}

#[test]
fn a_damaged_cache_is_mended_and_a_moved_manifest_is_refused() {
    let project = Project::new(&["1.0", "2.0"]);
    let manifest = format!("manifests/{}", project.lock().imports[0].manifest_digest);
    let damage =
        || fs::read_dir(project.path("cache")).unwrap().for_each(|it| fs::write(it.unwrap().path(), "x").unwrap());
    damage();
    assert_eq!(project.load().as_deref(), Ok("1.0"));
    damage();
    let other = project.registry.state().documents["manifests/2.0"].clone();
    project.registry.state().documents.insert(manifest, other);
    project.refuses("has another digest");
}

#[test]
fn a_registry_that_the_policy_lacks_is_not_asked() {
    let project = Project::new(&["1.0"]);
    fs::remove_file(project.path("raes-trust.yaml")).unwrap();
    project.refuses("lab.yaml:2:20: error[sdl.import]: `raes-trust.yaml` does not list");
    assert_eq!(project.registry.state().requests, [""; 0]);
}

#[test]
fn a_module_needs_a_trusted_signature_before_it_is_fetched() {
    let project = Project::new(&[]);
    let content = project.registry.publish("1.0", kit("1.0"), &key(SIGNER + 1));
    project.refuses("no valid signature");
    assert!(!project.registry.state().requests.iter().any(|path| path.ends_with(&content.hex())));
    project.trust("require_signatures: false");
    assert_eq!(project.load().as_deref(), Ok("1.0"));
}

#[test]
fn an_archive_must_have_its_digest_its_size_and_its_pin() {
    let project = Project::new(&["1.0"]);
    let content = Digest::of(&kit("1.0"));
    let serve = |bytes| project.registry.state().documents.insert(format!("blobs/{content}"), bytes);
    serve(vec![0; kit("1.0").len()]);
    project.refuses("has another digest");
    serve([kit("1.0"), vec![0]].concat());
    project.refuses("sent more than");
    serve(kit("1.0"));
    project.import(&format!("digest: '{}'", Digest::of(b"")));
    project.refuses("not the module that the import pins");
    project.import(&format!("digest: '{content}'"));
    assert_eq!(project.load().as_deref(), Ok("1.0"));
}

#[test]
fn an_archive_holds_only_plain_files_once() {
    let archives = [
        (vec![("../kit.yaml", Regular, "")], "not a plain path"),
        (vec![("/kit.yaml", Regular, "")], "not a plain path"),
        (vec![("src/kit.yaml", Symlink, "")], "neither a file nor a folder"),
        (vec![("a", Regular, ""), ("a", Regular, "")], "twice"),
        (vec![("a", Regular, "")], "lacks \"src/kit.yaml\""),
    ];
    for (entries, words) in archives {
        let project = Project::new(&[]);
        project.registry.publish("1.0", archive(&entries), &key(SIGNER));
        project.refuses(words);
    }
}

#[test]
fn a_login_is_sent_only_for_its_registry() {
    let mut project = Project::new(&["1.0"]);
    project.registry.state().login = Some("ada:secret");
    project.registries = Registries::default().with_login("localhost:1", "ada", "secret");
    project.refuses("refuses access");
    project.registries = Registries::default().with_login(&project.registry.address.to_string(), "ada", "secret");
    assert_eq!(project.load().as_deref(), Ok("1.0"));
    assert!(!format!("{:?}", project.registries).contains("secret"));
}
