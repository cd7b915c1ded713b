//! A full disk, and a store that is damaged.

use std::fs;

use crate::harness::{LAB, Lab};

/// Every command that needs the store.
const COMMANDS: [&str; 17] = [
    "up lab.sdl.yaml",
    "plan lab.sdl.yaml",
    "down",
    "status",
    "snapshot",
    "history",
    "logs",
    "exec web -- true",
    "reset web",
    "rollback 1",
    "resolve 01900000-0000-7000-8000-000000000000",
    "env list",
    "drift",
    "gc",
    "backup copy.tar",
    "token create --role auditor",
    "serve --listen 127.0.0.1:0",
];

#[test]
fn a_damaged_store_is_named_by_every_command_and_left_as_it_is() {
    let lab = Lab::with(LAB);
    lab.ok("up lab.sdl.yaml --backend sim");
    lab.wait_for_engine_to_leave();
    let sound = fs::read(lab.state().join("reeve.db")).unwrap();
    let scribbled = [&sound[..100], &vec![0xa5; sound.len() - 100]].concat();
    let cases = [
        ("reeve.db", Some(vec![b'x'; sound.len()]), "the database is damaged"),
        ("reeve.db", Some(scribbled), "the database is damaged"),
        ("reeve.db", Some(sound[..sound.len() / 2].to_vec()), "the database is damaged"),
        ("reeve.db", Some(Vec::new()), "reeve.db is missing or empty"),
        ("reeve.db", None, "reeve.db is missing or empty"),
        ("reeve.key", None, "reeve.key is missing"),
        ("reeve.key", Some(b"00".to_vec()), "is not the key"),
    ];
    for (name, damaged, complaint) in cases {
        let path = lab.state().join(name);
        let original = fs::read(&path).unwrap();
        damaged.as_ref().map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes)).unwrap();
        for command in COMMANDS {
            let run = lab.run(command);
            let is_clear = run.stderr.contains(complaint) && run.stderr.contains("`reeve restore ");
            let code = if command.starts_with("exec") { 125 } else { 3 };
            assert!(is_clear && run.code == Some(code), "{complaint}: reeve {command}\n{run}");
        }
        lab.wait_for_engine_to_leave();
        assert!(fs::read(&path).ok() == damaged, "{complaint}: the file was touched");
        fs::write(&path, original).unwrap();
    }
    assert_eq!(lab.json("history --format json")["operations"].as_array().unwrap().len(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn the_way_out_that_the_error_names_builds_the_lab_afresh() {
    let lab = Lab::with(LAB);
    lab.ok("up lab.sdl.yaml");
    lab.ok("exec web -- touch /old");
    lab.wait_for_engine_to_leave();
    ["reeve.db", "reeve.key"]
        .iter()
        .for_each(|name| fs::rename(lab.state().join(name), lab.path().join(name)).unwrap());
    lab.ok("up lab.sdl.yaml");
    lab.ok("exec web -- sh -c 'test -e /etc/motd && ! test -e /old'");
}

#[cfg(target_os = "linux")]
mod full_disk {
    use std::{
        fs::{self, File},
        io::{BufRead, BufReader, Read, Write},
        net::TcpStream,
        path::PathBuf,
        process::{Child, Stdio},
        thread,
        time::Duration,
    };

    use rustix::process::Signal;
    use serde_json::Value;

    use super::COMMANDS;
    use crate::harness::{Lab, Run, Running, host_has};

    /// A small tmpfs at `disk` in a mount namespace of its own, which ends with the process that holds it.
    struct Disk<'a> {
        lab: &'a Lab,
        holder: Child,
    }

    impl<'a> Disk<'a> {
        fn mount(lab: &'a Lab) -> Self {
            let script = "mkdir disk && mount -t tmpfs -o size=16m tmpfs disk && echo mounted && exec cat";
            let mut unshare = lab.program("unshare");
            unshare.args(["--user", "--map-root-user", "--mount", "sh", "-c", script]).stdin(Stdio::piped());
            let mut holder = unshare.spawn().unwrap();
            assert_eq!(BufReader::new(holder.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "mounted");
            Self { lab, holder }
        }

        fn start(&self, line: &str) -> Running {
            let mut command = self.lab.program("nsenter");
            command.args([
                "--target",
                &self.holder.id().to_string(),
                "--user",
                "--mount",
                "--preserve-credentials",
                "--wd",
            ]);
            command.arg("reeve").args(shlex::split(line).unwrap()).env("REEVE_STATE", "disk/state");
            command.spawn().unwrap().into()
        }

        fn run(&self, line: &str) -> Run {
            self.start(line).finish()
        }

        #[track_caller]
        fn ok(&self, line: &str) -> String {
            let run = self.run(line);
            assert_eq!(run.code, Some(0), "reeve {line}\n{run}");
            run.stdout
        }

        fn history(&self) -> Vec<Value> {
            let history: Value = serde_json::from_str(&self.ok("history --format json --limit 1000")).unwrap();
            history["operations"].as_array().unwrap().iter().map(|entry| entry["status"].clone()).collect()
        }

        fn path(&self, name: &str) -> PathBuf {
            format!("/proc/{}/cwd/disk/{name}", self.holder.id()).into()
        }

        fn fill_but_for(&self, kibibytes: u64) {
            let mut filler = File::create(self.path("filler")).unwrap();
            while filler.write_all(&[1; 1 << 16]).is_ok() {}
            filler.set_len(filler.metadata().unwrap().len() - (kibibytes << 10)).unwrap();
        }

        fn make_room(&self) {
            fs::remove_file(self.path("filler")).unwrap();
        }

        fn wait_for_engine_to_leave(&self) {
            File::open(self.path("state/engine.lock")).unwrap().lock_shared().unwrap();
        }
    }

    impl Drop for Disk<'_> {
        fn drop(&mut self) {
            drop(self.holder.stdin.take());
            let _ = self.holder.wait();
        }
    }

    fn fleet(text: &str) -> String {
        let nodes: String = (0..40).map(|n| format!("  n{n}: {{type: compute}}\n")).collect();
        let file = |n| format!("  f{n}: {{type: file, target: n{n}, path: /f, text: {text}}}\n");
        format!(
            "name: lab\nnodes:\n  web: {{type: compute}}\n{nodes}content:\n{}",
            (0..40).map(file).collect::<String>()
        )
    }

    fn says_full(run: &Run) -> bool {
        run.stderr.contains("is full") && run.stderr.contains("make room") && matches!(run.code, Some(3 | 4 | 125))
    }

    #[test]
    fn down_still_works_and_every_other_command_says_so_until_there_is_room() {
        if !host_has("nsenter") {
            return;
        }
        let lab = Lab::with(&fleet("one"));
        let disk = Disk::mount(&lab);
        disk.fill_but_for(0);
        let first = disk.run("up lab.sdl.yaml --backend sim");
        assert!(says_full(&first), "{first}");
        disk.make_room();
        disk.ok("up lab.sdl.yaml --backend sim");
        let before = (disk.history(), disk.ok("snapshot"));

        disk.wait_for_engine_to_leave();
        disk.fill_but_for(0);
        for command in COMMANDS.into_iter().filter(|command| *command != "down") {
            let run = disk.run(command);
            assert!(says_full(&run), "reeve {command}\n{run}");
        }
        disk.make_room();
        assert_eq!((disk.history(), disk.ok("snapshot")), before);

        disk.wait_for_engine_to_leave();
        disk.fill_but_for(0);
        assert!(disk.ok("down").starts_with("lab is down: 81 deleted"));
    }

    fn readiness(url: &str) -> String {
        let mut stream = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
        stream.write_all(b"GET /health/ready HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        reply
    }

    #[test]
    fn an_operation_that_was_acknowledged_is_finished_unasked_once_there_is_room() {
        if !host_has("nsenter") {
            return;
        }
        let lab = Lab::with(&fleet("one"));
        let disk = Disk::mount(&lab);
        let mut server = disk.start("serve --listen 127.0.0.1:0 --backend sim");
        let url = server.wait_for("http://").split_whitespace().last().unwrap().to_owned();
        // Enough to admit it, and not to finish it.
        disk.fill_but_for(160);
        let stopped = disk.run("up lab.sdl.yaml");
        assert!(says_full(&stopped), "{stopped}");
        let acknowledged = disk.history().pop().unwrap()["operation_id"].take();
        while !readiness(&url).contains(r#""reasons":["store-full"]"#) {}

        disk.make_room();
        while disk.history()[0]["state"] != "succeeded" {
            thread::sleep(Duration::from_millis(100));
        }
        assert_eq!(disk.history().pop().unwrap()["operation_id"], acknowledged);
        assert!(readiness(&url).starts_with("HTTP/1.1 200"));
        assert!(disk.ok("status").contains("ready, 41 of 41 nodes"));
        assert!(disk.ok("up lab.sdl.yaml").contains("no change"));
        server.signal(Signal::INT);
        assert_eq!(server.finish().code, Some(0));
    }
}
