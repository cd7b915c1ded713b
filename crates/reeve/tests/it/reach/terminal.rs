use std::{
    fs::File,
    io::{Read, Write},
    process::{Child, Command},
};

use rustix::{
    process::{Pid, Signal, kill_process},
    pty::{self, OpenptFlags},
    termios::{self, LocalModes, Winsize},
};

use super::bare_lab;
use crate::{
    harness::{LAB, Lab, until},
    provisioning::{Backend, Site, on_both},
};

on_both!(a_command_gets_the_size_the_keys_and_gives_the_terminal_back);

/// `reeve` on a terminal of 30 rows and 100 columns, with the test at the keys.
struct Seat {
    master: File,
    slave: File,
    reeve: Child,
    settings: String,
}

impl Seat {
    fn at(site: &Site, line: &str) -> Self {
        Self::before(site.command(line))
    }

    fn before(mut command: Command) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = File::from(pty::openpt(flags).unwrap());
        pty::unlockpt(&master).unwrap();
        let slave = File::from(pty::ioctl_tiocgptpeer(&master, flags).unwrap());
        set_size(&master, 30, 100);
        let (settings, end) = (settings_of(&slave), || slave.try_clone().unwrap());
        let reeve = command.env("TERM", "vt220").stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        Self { master, slave, reeve, settings }
    }

    /// Reads the screen until `text` has appeared.
    fn wait_for(&mut self, text: &str) {
        let (mut screen, mut byte) = (Vec::new(), [0]);
        while !screen.ends_with(text.as_bytes()) {
            until(|| rustix::io::ioctl_fionread(&self.master).unwrap() > 0);
            self.master.read_exact(&mut byte).unwrap();
            eprint!("{}", char::from(byte[0]));
            screen.extend(byte);
        }
    }

    fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.reeve), signal).unwrap();
    }

    fn is_raw(&self) -> bool {
        !termios::tcgetattr(&self.slave).unwrap().local_modes.contains(LocalModes::ICANON)
    }

    /// Its status. The terminal must be as it was.
    #[track_caller]
    fn leave(mut self) -> Option<i32> {
        let code = self.reeve.wait().unwrap().code();
        assert_eq!(settings_of(&self.slave), self.settings);
        code
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let _ = self.reeve.kill().and(self.reeve.wait());
    }
}

fn set_size(master: &File, ws_row: u16, ws_col: u16) {
    termios::tcsetwinsize(master, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
}

fn settings_of(terminal: &File) -> String {
    format!("{:?}", termios::tcgetattr(terminal).unwrap())
}

fn a_command_gets_the_size_the_keys_and_gives_the_terminal_back(backend: Backend) {
    let Some(site) = bare_lab(backend, "") else { return };
    let script = r#"trap "stty size" WINCH; trap "exit 7" INT; echo $TERM $(stty size) >/dev/tty
        read word; echo "<$word>" >&2; while :; do sleep 0.02; done"#;
    let mut seat = Seat::at(&site, &format!("exec web -- sh -c '{script}'"));
    seat.wait_for("vt220 30 100\r\n");
    assert!(seat.is_raw());
    seat.press("tpyo\x7f\x7f\x7fyped\r");
    seat.wait_for("<typed>\r\n");
    set_size(&seat.master, 50, 132);
    seat.signal(Signal::WINCH);
    seat.wait_for("50 132\r\n");
    seat.press("\x03");
    assert_eq!(seat.leave(), Some(7));

    for (signal, code) in [(Signal::TERM, 143), (Signal::HUP, 129), (Signal::INT, 130)] {
        let mut seat = Seat::at(&site, "exec web -- sh -c 'echo $$ >/pid; echo here; exec sleep 600'");
        seat.wait_for("here");
        seat.signal(signal);
        assert_eq!(seat.leave(), Some(code));
        // No other command may keep the engine there to finish the job.
        site.wait_for_engine_to_leave();
        until(|| site.sh("web", "test -e /proc/$(cat /pid) || echo gone") == "gone\n");
    }

    for (line, words, code) in [
        ("exec --timeout 50ms web -- sleep 600", "was killed after", 124),
        ("exec wbe -- true", "no node named `wbe`", 125),
        ("exec -it web -- no-such-program", "no-such-program", 127),
        ("exec -T web -- sh -c 'test -t 0 || echo none'", "none", 0),
    ] {
        let mut seat = Seat::at(&site, line);
        seat.wait_for(words);
        assert_eq!(seat.leave(), Some(code), "{line}");
    }

    // The last output is not lost with the terminal, and input from a pipe has an end.
    assert!(site.ok("exec -t web -- seq 50000").ends_with("\r\n49999\r\n50000\r\n"));
    assert!(site.run_with_input("exec -t web -- wc -l", b"one\ntwo\n").stdout.ends_with(b"2\r\n"));
}

#[test]
fn up_asks_before_a_lower_count_deletes_instances() {
    let lab = Lab::with(&LAB.replace("web: {links: [lan]}", "web: {count: 9, links: [lan]}"));
    lab.ok("up lab.sdl.yaml --backend sim");
    lab.edit("count: 9", "count: 10");
    Seat::before(lab.command("up lab.sdl.yaml")).wait_for("revision 2");

    lab.edit("count: 10", "count: 9");
    let mut seat = Seat::before(lab.command("up lab.sdl.yaml"));
    seat.wait_for("Go on?");
    seat.master.write_all(b"n\n").unwrap();
    seat.wait_for("Nothing was changed.");
    assert_eq!(lab.json("status --format json")["revision"], 2);
}

#[test]
fn a_backend_without_terminals_or_ports_runs_commands_plainly_and_forwards_nothing() {
    let lab = Lab::with(LAB);
    lab.ok("up lab.sdl.yaml --backend sim");
    let mut seat = Seat::before(lab.command("exec web -- true"));
    seat.wait_for("this node is simulated");
    assert_eq!(seat.leave(), Some(126));
    assert!(lab.run("exec -t web -- true").stderr.contains("cannot give a command a terminal"));

    let forward = lab.run("forward web:80");
    assert!(forward.code == Some(3) && forward.stdout.is_empty(), "{forward}");
}
