use std::{
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
};

use tar::{EntryType, Header};

use super::bare_lab;
use crate::{
    harness::Lab,
    provisioning::{Backend, Site, on_both},
};

on_both!(files_and_directories_go_in_and_come_out_as_they_were, what_a_node_sends_stays_inside_the_destination);

#[track_caller]
fn assert_fails(site: &Site, line: &str, code: i32, words: &str) {
    let run = site.run(line);
    assert!(run.code == Some(code) && run.stderr.contains(words), "{line}\n{run}");
}

fn files_and_directories_go_in_and_come_out_as_they_were(backend: Backend) {
    let Some(site) = bare_lab(backend, "runtime: {mounts: [{target: /scratch, source_kind: tmpfs}]}") else { return };
    let here = |name: &str| site.path().join(name);
    let (bytes, odd): (Vec<u8>, _) =
        ((0..=u8::MAX).cycle().take(3 << 20).collect(), format!("-ü '$x:{}", "n".repeat(150)));
    site.write("site/deep/blob", &bytes);
    site.write(&format!("site/{odd}"), "odd");
    site.write("site/run", "");
    fs::set_permissions(here("site/run"), Permissions::from_mode(0o4755)).unwrap();
    fs::create_dir(here("site/empty")).unwrap();
    symlink("deep/blob", here("site/link")).unwrap();

    site.ok("cp site web:/scratch");
    site.ok("cp site web:renamed");
    site.ok("cp site/deep/. web:/tmp");
    site.ok("cp site/link web:/scratch/followed");
    let seen =
        "cd /scratch; stat -c '%u %a' site/run /tmp; readlink site/link; cmp followed /tmp/blob; diff -r site /renamed";
    assert_eq!(site.sh("web", seen), "0 755\n0 1777\ndeep/blob\n");

    site.sh("web", "cd /scratch/site; ln run twin; mkfifo pipe; chmod 4700 run; touch -d @1000000000 run");
    let out = site.run("cp web:/scratch/site copy");
    assert!(out.code == Some(0) && out.stderr.contains("pipe is no file, directory or link"), "{out}");
    assert!(
        fs::read(here("copy/link")).unwrap() == bytes && here("copy/link").is_symlink() && here("copy/empty").is_dir()
    );
    assert_eq!(fs::read(here("copy").join(&odd)).unwrap(), b"odd");
    let twin = here("copy/twin").metadata().unwrap();
    assert_eq!((twin.mode() & 0o7777, twin.mtime(), twin.nlink()), (0o700, 1_000_000_000, 2));

    site.ok("cp web:/renamed/deep copy/empty");
    site.ok("cp web:/renamed/deep/. copy/empty");
    site.ok("cp web:/renamed/link copy/empty/");
    site.ok("cp web:/tmp/blob site/run");
    for name in ["copy/empty/deep/blob", "copy/empty/blob", "copy/empty/link", "site/run"] {
        assert!(!here(name).is_symlink() && fs::read(here(name)).unwrap() == bytes, "{name}");
    }

    assert_fails(&site, "cp web:/nope .", 1, "`web` has no /nope");
    assert_fails(&site, "cp web:/dev/null .", 1, "neither a file nor a directory");
    assert_fails(&site, "cp wbe:/tmp .", 1, "no node named `wbe`");
    assert_fails(&site, "cp site/run web:/nope/", 1, "`web` has no directory /nope/");
    assert_fails(&site, "cp site web:/nope/site", 1, "`web` has no directory /nope");
    assert_fails(&site, "cp site web:/proc", 4, "the copy in `web` exited 2: tar: ");
    assert_fails(&site, "cp web:/renamed site/run", 4, "site/run");
    assert_fails(&site, "cp nope web:/", 2, "cannot read nope");
    assert_fails(&site, "cp site copy", 2, "NODE:PATH");
}

/// An archive with names that no honest `tar` writes. Each entry is a kind, a name and a link's target.
fn forged(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (kind, name, target) in entries {
        let (mut header, bytes) = (Header::new_gnu(), if kind.is_file() { &b"forged"[..] } else { b"" });
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(target).unwrap();
        header.set_entry_type(*kind);
        header.set_mode(0o777);
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        archive.append(&header, bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

fn what_a_node_sends_stays_inside_the_destination(backend: Backend) {
    use EntryType::{Directory, Link, Regular, Symlink};
    let Some(site) = bare_lab(backend, "runtime: {environment: [{name: PATH, value: '/own:/usr/bin:/bin'}]}") else {
        return;
    };
    site.sh("web", "mkdir /own; echo 'cat /forged; exit $(cat /status)' >/own/tar; chmod +x /own/tar; echo 0 >/status");
    site.write("outside/kept", "kept");
    let (outside, out) = (site.path().join("outside"), site.path().join("out"));
    let (absolute, mode) = (format!("{}/kept", outside.display()), outside.metadata().unwrap().mode());
    let copy = |archive: &[u8], line: &str| {
        let _ = fs::remove_dir_all(&out);
        fs::create_dir(&out).unwrap();
        symlink(&outside, out.join("old")).unwrap();
        fs::hard_link(&absolute, out.join("shared")).unwrap();
        site.run_with_input("exec web -- sh -c 'cat >/forged'", archive);
        let run = site.run(line);
        assert_eq!(
            (fs::read(&absolute).unwrap(), fs::read_dir(&outside).unwrap().count()),
            (b"kept".into(), 1),
            "{run}"
        );
        assert_eq!(outside.metadata().unwrap().mode(), mode);
        run.code
    };

    let root = (Directory, "./", "");
    for (entries, code) in [
        (&[root, (Regular, "../outside/kept", "")][..], 4),
        (&[root, (Regular, &absolute, "")], 4),
        (&[root, (Symlink, "new", "../outside"), (Regular, "new/planted", "")], 4),
        (&[root, (Symlink, "new", "../outside"), (Directory, "new", "")], 4),
        (&[root, (Regular, "old/kept", "")], 4),
        (&[root, (Link, "twin", "../outside/kept"), (Regular, "twin", "")], 4),
        (&[root, (Link, "twin", "old/kept")], 4),
        (&[root, (Symlink, ".", "../outside")], 4),
        (&[root, (Symlink, "new", &absolute), (Regular, "new", "")], 0),
        (&[root, (Regular, "shared", "")], 0),
    ] {
        assert_eq!(copy(&forged(entries), "cp web:/tmp/. out"), Some(code), "{entries:?}");
    }

    // The name of one file is the user's, whatever the node calls it.
    assert_eq!(copy(&forged(&[(Regular, "../outside/kept", "")]), "cp web:/status out"), Some(0));
    assert_eq!(fs::read(out.join("status")).unwrap(), b"forged");
    assert_eq!(copy(&forged(&[(Symlink, "status", &absolute)]), "cp web:/status out"), Some(4));
    assert_eq!(copy(&forged(&[(Regular, "status", ""), (Regular, "more", "")]), "cp web:/status out"), Some(4));
    assert!(!out.join("more").exists());

    // Nor does a part pass for the whole.
    let whole = forged(&[root, (Regular, "file", "")]);
    assert_eq!(copy(&whole[..1027], "cp web:/tmp out"), Some(4));
    site.sh("web", "echo 2 >/status");
    assert_eq!(copy(&whole, "cp web:/tmp out"), Some(4));
}

#[test]
fn what_a_pipeline_deletes_is_deleted_only_where_it_came_from() {
    let lab = Lab::new();
    lab.write(".studio/scripts/tidy.sh", "rm -r gone old .git/HEAD; echo 1");
    lab.write(
        ".studio/pipelines/main.pipeline.yaml",
        "stages: [{name: do, executor: script, script: scripts/tidy.sh}]",
    );
    let files = ["work/gone", "work/old/inner", "work/kept", "work/.git/HEAD", "other/gone"];
    files.iter().for_each(|name| lab.write(name, "mine"));
    let left = || files.map(|name| lab.path().join(name).exists());

    let run = lab.json("pipeline run main --workspace work --out other --format json");
    assert_eq!(left(), [true; 5]);
    assert!(lab.json(&format!("pipeline logs {} --format json", run["id"]))["events"].is_array());
    lab.ok("pipeline run main --workspace work --out work");
    assert_eq!(left(), [false, false, true, true, true]);
    assert!(!lab.path().join("work/old").exists());
}
