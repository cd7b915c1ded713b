//! Which files go into a build, and what stops the gathering.

use std::{fs, os::unix::fs::symlink};

use reeve_bundle::{ReadError, Sources};
use reeve_sdl::{Bundle, Parameters};
use tempfile::TempDir;

const FILES: &str = "a.txt b.md src/main.rs src/gen/out.log src/keep.log docs/guide.md";

fn folder(more: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (path, text) in FILES.split(' ').map(|path| (path, "")).chain(more.iter().copied()) {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn gather(folder: &TempDir, build: &str) -> Result<Sources, ReadError> {
    let text = format!("name: lab\nnodes: {{web: {{type: compute, source: {{name: web, build: {build}}}}}}}");
    let scenario = reeve_sdl::load(&Bundle::from_text(text), &Parameters::new()).unwrap();
    Sources::read(folder.path().join("lab.sdl.yaml"), &scenario)
}

#[track_caller]
fn check(dockerfile: &str, ignored: &str, expected: &str) {
    let folder = folder(&[("Dockerfile", dockerfile), (".dockerignore", ignored)]);
    let context = gather(&folder, "{dockerfile_path: Dockerfile}").unwrap().builds.remove("web").unwrap();
    let files = context.files.iter().filter(|(_, file)| file.bytes.is_some()).map(|(path, _)| path.as_str());
    assert_eq!(Vec::from_iter(files.skip(2)).join(" "), expected);
}

#[test]
fn a_context_holds_what_the_dockerfile_copies() {
    check("FROM x\nRUN make", "", "");
    check("FROM x\ncopy --chown=1:1 ./a.txt \\\r\n# between\r\n  src/gen/ /to/", "", "a.txt src/gen/out.log");
    check("\u{feff}FROM x\nADD [\"*.md\", \"/to/\"]\nCOPY */main.rs /", "", "b.md src/main.rs");
    check("FROM x\nCOPY --from=first src /\nADD https://example.test/a.txt /", "", "");
    check("FROM x\nCOPY $WHAT /", "src", "a.txt b.md docs/guide.md");
}

#[test]
fn dockerignore_has_dockers_meaning() {
    let all = "FROM x\nCOPY . /";
    check(all, "*.md\n*.log", "a.txt docs/guide.md src/gen/out.log src/keep.log src/main.rs");
    check(all, "\u{feff}# logs\r\n**/*.log\r\n!src/keep.log\r\n/docs/\r\n?.*", "src/keep.log src/main.rs");
    check(all, "*\n!src/gen\n![a-b].txt", "a.txt src/gen/out.log");
}

#[test]
fn a_context_may_be_named_and_need_not_hold_the_dockerfile() {
    let folder = folder(&[("docker/Web", "FROM x\nCOPY . /")]);
    let build = "{dockerfile_path: docker/Web, source_inputs: [{identifier: context, source_path: docs}]}";
    let context = gather(&folder, build).unwrap().builds.remove("web").unwrap();
    assert_eq!(Vec::from_iter(context.files.keys()), [&context.dockerfile, "guide.md"]);
    assert!(gather(&folder, "{dockerfile_path: ../Web}").unwrap().builds.is_empty());
}

#[test]
fn what_cannot_be_gathered_is_named() {
    let fault = |prepare: fn(&std::path::Path)| {
        let folder = folder(&[("Dockerfile", "FROM x\nCOPY . /")]);
        prepare(folder.path());
        let error = gather(&folder, "{dockerfile_path: Dockerfile}").unwrap_err().to_string();
        error.replace(&format!("{}/", folder.path().display()), "")
    };
    assert_eq!(
        fault(|top| symlink("..", top.join("src/up")).unwrap()),
        "src/up/ cannot be copied: it is a link to a directory that holds it"
    );
    assert_eq!(
        fault(|top| symlink("gone", top.join("link")).unwrap()),
        "link cannot be copied: it is a link that leads nowhere"
    );
    assert_eq!(
        fault(|top| fs::File::create(top.join("disk")).unwrap().set_len(1 << 40).unwrap()),
        "with disk, the files of content and builds come to more than 32 MiB or 20000 files"
    );
    assert_eq!(
        fault(|top| fs::write(top.join(".dockerignore"), "a\n[b").unwrap()),
        ".dockerignore:2: that is not a valid pattern"
    );
}
