use std::{collections::BTreeMap, fs, os::unix::fs::PermissionsExt};

use reeve_backend_remote::{Program, Registry};
use tempfile::TempDir;

use crate::{support::program, workshop};

#[test]
fn a_command_that_cannot_run_is_refused_with_its_cause() {
    let refusal = |command| Program::new(command, BTreeMap::new()).unwrap_err().to_string();
    assert_eq!(refusal("sh 'open"), "the backend's command has a quote that is not closed");
    assert_eq!(refusal("# only a comment"), "the backend's command is empty");
    assert_eq!(refusal("no-such-backend"), "the backend program `no-such-backend` is not on PATH");
    assert_eq!(refusal("./absent"), "the backend program `./absent` is not there");
    assert_eq!(refusal("./Cargo.toml"), "the backend program `./Cargo.toml` is not a file that may be run");
}

#[test]
fn two_spellings_of_one_file_are_alike_and_other_options_are_not() {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let first = program(&["sh", "Cargo.toml"], &[("zone", "a")]);
    assert!(first.is_like(&program(&["sh", manifest], &[("zone", "a")])));
    assert!(!first.is_like(&program(&["sh", "src"], &[("zone", "a")])));
    assert!(!first.is_like(&program(&["sh", "Cargo.toml"], &[("zone", "b")])));
    assert!(!first.is_like(&program(&["sh", "Cargo.toml"], &[])));
}

#[tokio::test]
async fn a_name_finds_only_what_was_registered() {
    let (state, program) = (TempDir::new().unwrap(), workshop::program(&[]));
    let name = Registry::of(state.path()).register(&program).unwrap();
    let file = state.path().join(format!("remote/{}.json", &name["remote:".len()..]));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    fs::copy(&file, state.path().join("outside.json")).unwrap();

    let registry = Registry::of(state.path());
    assert!(registry.open(&name).await.unwrap().is_some());
    for other in ["remote:sh", "remote:/bin/sh", "remote:../outside", "remote:", "sim"] {
        assert!(registry.open(other).await.unwrap().is_none(), "{other}");
    }

    let text = fs::read_to_string(&file).unwrap();
    fs::write(&file, text.replacen("/sh\"", "/moved\"", 1)).unwrap();
    let error = registry.open(&name).await.unwrap_err();
    assert!(error.hint().unwrap().ends_with(file.to_str().unwrap()), "{error:?}");
    fs::write(&file, text).unwrap();
    assert!(registry.open(&name).await.unwrap().is_some());
}
