//! `--database-url`, and moving a store to PostgreSQL and back.

use std::process::Command;

use rustix::process::Signal;

use crate::harness::{LAB, Lab, assert_shows, skip};

/// A schema on the server in `REEVE_TEST_POSTGRES`, which goes when this does.
pub(crate) struct Schema {
    server: String,
    pub(crate) name: String,
}

impl Schema {
    pub(crate) fn new() -> Option<Self> {
        let Ok(server) = std::env::var("REEVE_TEST_POSTGRES") else {
            skip("REEVE_TEST_POSTGRES names no server");
            return None;
        };
        let schema = Self { server, name: format!("test_{:x}", fastrand::u64(..)) };
        assert!(schema.run(&format!("CREATE SCHEMA {}", schema.name)));
        Some(schema)
    }

    fn run(&self, statement: &str) -> bool {
        Command::new("psql").args([&self.server, "--command", statement]).output().unwrap().status.success()
    }

    pub(crate) fn url(&self) -> String {
        let Self { server, name } = self;
        format!("{server}{}options=-csearch_path%3D{name}", if server.contains('?') { '&' } else { '?' })
    }
}

impl Drop for Schema {
    fn drop(&mut self) {
        self.run(&format!("DROP SCHEMA {} CASCADE", self.name));
    }
}

#[test]
fn a_running_lab_moves_to_postgres_and_back_with_its_history_and_tokens() {
    let Some(schema) = Schema::new() else { return };
    let (lab, shared) = (Lab::with(LAB), format!("--database-url '{}'", schema.url()));
    lab.ok("up lab.sdl.yaml");
    lab.ok("exec web -- touch /kept");
    lab.ok("token create --role auditor --max-nodes 3");
    let records =
        |options: &str| ["snapshot", "history", "token list"].map(|what| lab.ok(&format!("{what} {options}")));
    let before = records("");
    lab.ok("backup one.backup");
    assert!(lab.run(&format!("status {shared}")).stderr.contains("has a SQLite store"));

    lab.ok(&format!("restore one.backup --force {shared}"));
    assert!(!lab.state().join("reeve.db").exists());
    assert!(lab.run("status").stderr.contains("its records are in PostgreSQL"));
    let (server, _) = lab.serve(&shared);
    assert_eq!(records(""), before);
    lab.edit("hello", "moved");
    lab.ok("up lab.sdl.yaml");
    let before = records("");
    lab.ok(&format!("backup two.backup {shared}"));
    server.signal(Signal::TERM);
    assert_eq!(server.finish().code, Some(0));

    let other = format!("--state other {shared}");
    assert!(lab.run(&format!("serve --listen 0 {other}")).stderr.contains("all replicas share one key"));
    assert_eq!(records(&format!("{other} --key-file .reeve/reeve.key")), before);

    lab.ok("restore two.backup --force");
    assert_eq!(records(""), before);
    assert_eq!(lab.ok("exec web -- cat /kept /etc/motd"), "moved");
}

#[test]
fn a_command_that_waits_for_another_hosts_replica_says_so() {
    let Some(schema) = Schema::new() else { return };
    let lab = Lab::with(LAB).with_variable("REEVE_DATABASE_URL", &schema.url());
    lab.ok("up lab.sdl.yaml");
    lab.wait_for_engine_to_leave();

    let mut down = lab.start("down --state other --key-file .reeve/reeve.key");
    down.wait_for("a lab that is pinned to a host waits for the replica there");
    let _owner = lab.serve("");
    assert_eq!(down.finish().code, Some(0));
}

#[test]
fn a_user_who_may_not_make_tables_is_told_what_to_change() {
    let Some(schema) = Schema::new() else { return };
    // This role comes with PostgreSQL, and may only read.
    let run =
        Lab::new().run(&format!("serve --listen 0 --database-url '{}%20-crole%3Dpg_read_all_data'", schema.url()));
    assert!(run.stderr.starts_with("error: cannot use the database: PostgreSQL refuses Reeve's user"), "{run}");
    assert!(run.stderr.contains("permission denied for schema") && !run.stderr.contains("at line"), "{run}");
}

#[test]
fn the_url_is_never_shown() {
    // It is no server, and closes each connection.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://ann:hunter2@{}/reeve", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let lab = Lab::new().with_variable("REEVE_DATABASE_URL", &url);
    for line in ["serve --listen 0", "token list", "backup lab.backup"] {
        let run = lab.run(line);
        assert!(run.code == Some(3) && run.stderr.contains("cannot connect to PostgreSQL at 127.0.0.1:"), "{run}");
        assert!(!run.to_string().contains("hunter2"));
    }
    assert!(!lab.ok("serve --help").contains("hunter2"));
    assert_shows!(lab.run("serve --database-url postgres://ann:hunter2@db:port/reeve"), @"
    exit 2
    --- stderr
    error: the database URL is not of the form postgres://USER:PASSWORD@HOST:PORT/DATABASE
    ");
}
