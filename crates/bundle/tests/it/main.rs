#![allow(clippy::unwrap_used)]

mod oci;
mod registry;
mod sources;

use std::{fs, io, path::Path};

use reeve_bundle::ReadError;

fn write(folder: &Path, files: &[(&str, &str)]) -> io::Result<()> {
    files.iter().try_for_each(|(path, text)| {
        let path = folder.join(path);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, text)
    })
}

fn importing(path: &str) -> String {
    format!("name: lab\nmodule: {{id: a/lab, version: '1'}}\nimports: [{{path: {path}, namespace: m}}]")
}

#[test]
fn gathers_what_the_scenario_needs_and_nothing_else() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let files = [
        ("lab.sdl.yaml", &*importing("kits/outer.yaml")),
        ("lab.reeve.toml", "[run]"),
        ("raes.lock.json", "{}"),
        ("kits/outer.yaml", &importing("./inner.yaml")),
        ("kits/inner.yaml", "name: inner\nmodule: {id: a/inner, version: '1'}"),
        ("kits/raes-trust.yaml", ""),
        ("kits/unused.yaml", ""),
    ];
    write(folder.path(), &files)?;
    let bundle = reeve_bundle::read(folder.path().join("lab.sdl.yaml")).unwrap();
    assert_eq!((bundle.root_name(), bundle.side_file()), ("lab.sdl.yaml", Some("[run]")));
    let paths: Vec<_> = bundle.files().map(|(path, _)| path).collect();
    assert_eq!(paths, ["kits/inner.yaml", "kits/outer.yaml", "kits/raes-trust.yaml", "raes.lock.json"]);
    assert!(reeve_sdl::validate(&bundle).is_empty());
    Ok(())
}

#[test]
fn gathers_a_projects_files_and_not_its_keys() -> io::Result<()> {
    for (side_file, project) in [("", ".studio"), ("project = 'crew'", "crew")] {
        let folder = tempfile::tempdir()?;
        let wanted = ["agents/a.agent.yaml", "invariants.md", "plugins/kit/skills/b.md", "tools/c.tool.yaml"];
        let files = wanted.iter().chain(&["config.yaml", "tools/notes.txt", "plugins/README"]);
        write(&folder.path().join(project), &files.map(|path| (*path, "name: x")).collect::<Vec<_>>())?;
        write(folder.path(), &[("lab.sdl.yaml", "name: lab"), ("lab.reeve.toml", side_file)])?;
        let bundle = reeve_bundle::read(folder.path().join("lab.sdl.yaml")).unwrap();
        let paths: Vec<_> = bundle.files().map(|(path, _)| path).collect();
        assert_eq!(paths, wanted.map(|path| format!("{project}/{path}")));
        assert!(reeve_sdl::validate(&bundle).is_empty());
    }
    Ok(())
}

#[test]
fn an_import_that_is_missing_outside_or_circular_is_left_for_validation() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    for (path, words) in [("nope.yaml", "no file"), ("../outside.yaml", "cannot leave"), ("lab.yaml", "cycle")] {
        write(folder.path(), &[("outside.yaml", "name: outside"), ("lab/lab.yaml", &importing(path))])?;
        let bundle = reeve_bundle::read(folder.path().join("lab/lab.yaml")).unwrap();
        assert_eq!(bundle.files().count(), 0);
        assert!(reeve_sdl::validate(&bundle).to_string().contains(words), "{path}");
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_link_cannot_lead_an_import_out_of_the_folder() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    write(folder.path(), &[("outside.yaml", "name: outside"), ("lab/lab.yaml", &importing("link.yaml"))])?;
    std::os::unix::fs::symlink("../outside.yaml", folder.path().join("lab/link.yaml"))?;
    assert!(matches!(reeve_bundle::read(folder.path().join("lab/lab.yaml")), Err(ReadError::Outside { .. })));
    Ok(())
}

#[test]
fn an_unreadable_file_is_named_with_the_cause() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("lab.sdl.yaml");
    let failure = || reeve_bundle::read(&path).unwrap_err().to_string();
    assert_eq!(failure(), format!("there is no file {}", path.display()));
    fs::write(&path, b"name: lab\ndescription: caf\xe9\n")?;
    assert!(failure().contains("lab.sdl.yaml:2: the text is not UTF-8"));
    fs::File::create(&path)?.set_len(reeve_sdl::limits::FILE_BYTES as u64 + 1)?;
    assert!(failure().ends_with("is larger than 32 MiB"));
    Ok(())
}
