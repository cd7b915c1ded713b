//! Content that is copied from the scenario's folder.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

use super::{Backend, Site, on_both};
use crate::harness::until;

on_both![
    files_are_copied_and_follow_their_source,
    what_lies_outside_the_folder_is_never_copied,
    an_imported_service_runs_as_its_user_in_its_directory
];

const LAB: &str = "name: lab
nodes: {web: {type: compute}}
infrastructure: {web: 1}
content:
  site: {type: directory, target: web, destination: /srv/www, source: site}
  key: {type: file, target: web, path: /srv/key, source: {name: keys/key.bin, version: '1'}, sensitive: true}
  dropped: {type: directory, target: web, destination: /srv/in, source: site/index.html}
";

fn site(backend: Backend) -> Option<Site> {
    let site = Site::with(backend, LAB)?;
    site.write("site/index.html", "hello\r\n");
    site.write("site/old/page one", "old");
    site.write("site/run.sh", "#!/bin/sh\necho ran\n");
    site.write("keys/key.bin", [0xff, 0, 0xfe]);
    fs::set_permissions(site.path().join("site/run.sh"), Permissions::from_mode(0o700)).unwrap();
    fs::create_dir(site.path().join("site/empty")).unwrap();
    symlink("index.html", site.path().join("site/link")).unwrap();
    Some(site)
}

fn files_are_copied_and_follow_their_source(backend: Backend) {
    let Some(site) = site(backend) else { return };
    assert!(!site.up("").contains(&"source".into()));
    let listing =
        || site.sh("web", "cd /srv; find . -mindepth 1 -printf '%P %m, ' | tr , '\n' | LC_ALL=C sort -b | xargs");
    assert_eq!(
        listing(),
        "in 755 in/index.html 644 key 600 www 755 www/empty 755 www/index.html 644 www/link 644 www/old 755 \
         www/old/page one 644 www/run.sh 755\n"
    );
    assert_eq!(site.sh("web", "od -An -tx1 /srv/key; cat /srv/www/link; /srv/www/run.sh"), " ff 00 fe\nhello\r\nran\n");
    site.sh("web", "echo mine >/srv/www/own");
    site.assert_sound();
    site.sh("web", "echo new >'/srv/www/old/page one'");
    assert!(site.run("drift").stdout.contains("/srv/www/old/page one has other bytes"));
    site.up("");

    fs::remove_dir_all(site.path().join("site/old")).unwrap();
    site.write("site/old", "a file now");
    assert!(site.ok("plan lab.sdl.yaml").contains("the files of its source changed"));
    let watch = site.start("up lab.sdl.yaml --watch");
    until(|| site.run("exec web -- cat /srv/www/old /srv/www/own").stdout == "a file nowmine\n");
    site.write("site/later", "watched");
    until(|| site.run("exec web -- cat /srv/www/later").stdout == "watched");
    drop(watch);

    // The engine has the bytes, and never needs the folder.
    fs::remove_dir_all(site.path().join("keys")).unwrap();
    site.ok("reset web");
    assert_eq!(site.sh("web", "wc -c </srv/key"), "3\n");
    site.edit("  site: {type: directory, target: web, destination: /srv/www, source: site}\n", "");
    assert!(site.up("").contains(&"source".into()));
    assert_eq!(listing(), "in 755 in/index.html 644\n");
}

fn what_lies_outside_the_folder_is_never_copied(backend: Backend) {
    let (Some(site), outside) = (site(backend), tempfile::NamedTempFile::new().unwrap()) else { return };
    symlink(outside.path(), site.path().join("site/out")).unwrap();
    site.assert_refused("", &["site/out is a link to a file outside the scenario's folder"]);
    fs::remove_file(site.path().join("site/out")).unwrap();
    site.edit("name: keys/key.bin", "name: keys");
    site.assert_refused("", &["\"keys\" is a directory"]);

    site.edit("name: keys", &format!("name: {}", outside.path().display()));
    site.edit("source: site}", "source: .}");
    assert!(site.up("").contains(&"source".into()));
    assert_eq!(site.sh("web", "ls -A /srv /srv/www | xargs"), "/srv: in www /srv/www: keys lab.sdl.yaml site\n");
}

fn an_imported_service_runs_as_its_user_in_its_directory(backend: Backend) {
    let Some(site) = Site::with(backend, "") else { return };
    let service = "{image: reeve-test, user: '1234', working_dir: /srv, volumes: ['./site:/srv'], \
                   command: sh -c '(id -u; cat page) >/tmp/new; mv /tmp/new /tmp/seen; exec sleep 1000'}";
    site.write("compose.yaml", format!("\u{feff}services:\r\n  web: {service}\r\n"));
    site.write("site/page", "hello");
    let taken = site.run("import compose compose.yaml --out lab.sdl.yaml");
    assert!(taken.code == Some(1) && taken.stderr.contains("lab.sdl.yaml is there already"), "{taken}");
    let scenario = site.ok("import compose compose.yaml");
    // Without its image, the node runs the same command on either backend.
    let without_image = scenario.replace("    source: {name: reeve-test, version: \"*\"}\n", "");
    site.write("lab.sdl.yaml", without_image);
    site.up("");
    until(|| site.run("exec web -- cat /tmp/seen").stdout == "1234\nhello");
}
