//! Runs the real binary in a scratch directory, and leaves nothing behind.

use std::{
    fmt,
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    sync::mpsc,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

/// What differs from run to run, and what a snapshot shows in its place.
const FILTERS: [(&str, &str); 5] = [
    (r"/\S*/reeve-test-\w+", "[DIR]"),
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "[ID]"),
    (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?Z?", "[TIME]"),
    (r" +\d+\.\d+s\b", " [SECONDS]"),
    (r"pid \d+", "pid [PID]"),
];

/// A scenario that every backend builds.
pub(crate) const LAB: &str = "\
name: lab
nodes:
  lan: {type: switch}
  web: {type: compute}
infrastructure:
  lan: {properties: {cidr: 10.0.0.0/24, gateway: 10.0.0.1, internal: true}}
  web: {links: [lan]}
content:
  motd: {type: file, target: web, path: /etc/motd, text: hello}
";

/// Compares what a user would read with the text written in the test.
macro_rules! assert_shows {
    ($run:expr, @$expected:literal) => {
        $crate::harness::snapshot_settings().bind(|| insta::assert_snapshot!($run, @$expected))
    };
}
pub(crate) use assert_shows;

pub(crate) fn snapshot_settings() -> insta::Settings {
    let mut settings = insta::Settings::clone_current();
    settings.set_filters(FILTERS.to_vec());
    settings
}

/// A file of this repository.
pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Says why a test cannot run here. In CI that is a failure.
pub(crate) fn skip(why: &str) {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "in CI, {why}");
    eprintln!("skipped: {why}");
}

/// Whether a test that needs `program` can run.
pub(crate) fn host_has(program: &str) -> bool {
    let found = Command::new(program).arg("--version").output().is_ok();
    if !found {
        skip(&format!("{program} is not installed"));
    }
    found
}

/// It uses no proxy, and gives a refusal as a reply.
pub(crate) fn http_client() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent()
}

/// Waits for a condition. The limit only turns a hang into a failure.
#[track_caller]
pub(crate) fn until(mut holds: impl FnMut() -> bool) {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(180);
    while !holds() {
        assert!(std::time::Instant::now() < deadline, "it never happened");
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
}

/// A command that does not end by itself, and the lines of its stdout.
pub(crate) fn streaming(mut command: Command) -> (Running, impl Iterator<Item = String>) {
    let mut child = command.spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    (child.into(), lines)
}

/// A working directory with its own state. Dropping it takes every environment down, and waits for the engine to go.
pub(crate) struct Lab {
    directory: TempDir,
    variables: Vec<(String, String)>,
}

impl Lab {
    pub(crate) fn new() -> Self {
        Self { directory: TempDir::with_prefix("reeve-test-").unwrap(), variables: Vec::new() }
    }

    /// Sets a variable in the environment of every later command.
    pub(crate) fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// A lab whose `lab.sdl.yaml` holds `scenario`.
    pub(crate) fn with(scenario: &str) -> Self {
        let lab = Self::new();
        lab.write("lab.sdl.yaml", scenario);
        lab
    }

    pub(crate) fn path(&self) -> &Path {
        self.directory.path()
    }

    pub(crate) fn state(&self) -> PathBuf {
        self.path().join(".reeve")
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Replaces the one occurrence of `old` in `lab.sdl.yaml`.
    pub(crate) fn edit(&self, old: &str, new: &str) {
        let text = fs::read_to_string(self.path().join("lab.sdl.yaml")).unwrap();
        assert_eq!(text.matches(old).count(), 1, "{old:?} must occur once");
        self.write("lab.sdl.yaml", text.replace(old, new));
    }

    /// Any program, to be run here with `reeve` on its path and none of the caller's settings for it.
    pub(crate) fn program(&self, program: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_reeve")).parent().unwrap();
        let mut command = Command::new(program);
        command.current_dir(self.path()).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
        for name in [
            "REEVE_STATE",
            "REEVE_TOKEN",
            "REEVE_LOG",
            "REEVE_DATABASE_URL",
            "REEVE_KEY_FILE",
            "OTEL_EXPORTER_OTLP_ENDPOINT",
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
            "NO_COLOR",
            "CLICOLOR_FORCE",
        ] {
            command.env_remove(name);
        }
        command.envs(self.variables.iter().cloned());
        command
    }

    /// `reeve` with the words of `line`, split as a shell would.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_reeve"));
        command.args(shlex::split(line).unwrap());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Run {
        self.command(line).output().unwrap().into()
    }

    pub(crate) fn run_as(&self, token: &str, line: &str) -> Run {
        self.command(line).env("REEVE_TOKEN", token).output().unwrap().into()
    }

    pub(crate) fn run_with_input(&self, line: &str, input: &[u8]) -> Output {
        let mut child = self.command(line).stdin(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|threads| {
            threads.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        })
    }

    /// Runs a command that must succeed, and returns its stdout.
    #[track_caller]
    pub(crate) fn ok(&self, line: &str) -> String {
        let run = self.run(line);
        assert_eq!(run.code, Some(0), "reeve {line}\n{run}");
        run.stdout
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(line)).unwrap()
    }

    /// Runs a script in a node, where it must succeed, and returns its stdout.
    #[track_caller]
    pub(crate) fn sh(&self, node: &str, script: &str) -> String {
        self.ok(&format!("exec {node} -- sh -c {}", shlex::try_quote(script).unwrap()))
    }

    pub(crate) fn start(&self, line: &str) -> Running {
        self.command(line).spawn().unwrap().into()
    }

    /// Starts `reeve serve` on a free port, and returns it with its URL.
    pub(crate) fn serve(&self, options: &str) -> (Running, String) {
        let mut server = self.start(&format!("serve --listen 127.0.0.1:0 {options}"));
        let line = server.wait_for("://");
        let url = line.split_whitespace().find(|word| word.contains("://")).unwrap().to_owned();
        (server, url)
    }

    /// The process that holds, or last held, the state directory.
    pub(crate) fn engine(&self) -> Pid {
        let text = fs::read_to_string(self.state().join("engine.lock")).unwrap();
        Pid::from_raw(text.trim().parse().unwrap()).unwrap()
    }

    pub(crate) fn wait_for_engine_to_leave(&self) {
        if let Ok(lock) = File::open(self.state().join("engine.lock")) {
            lock.lock_shared().unwrap();
        }
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        let listed: Value = serde_json::from_str(&self.run("env list --format json").stdout).unwrap_or_default();
        for name in listed["environments"].as_array().into_iter().flatten().filter_map(|one| one["name"].as_str()) {
            self.run(&format!("down --env {name}"));
        }
        self.wait_for_engine_to_leave();
    }
}

/// A command that has ended.
pub(crate) struct Run {
    /// None if a signal ended it.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "exit {}", self.code.map_or("by a signal".into(), |code| code.to_string()))?;
        let streams = [("stdout", &self.stdout), ("stderr", &self.stderr)];
        streams.iter().filter(|(_, text)| !text.is_empty()).try_for_each(|(name, text)| write!(f, "--- {name}\n{text}"))
    }
}

/// A command that may still be running. Dropping it kills it.
pub(crate) struct Running {
    child: Child,
    stderr: mpsc::Receiver<String>,
    said: String,
}

impl From<Child> for Running {
    fn from(mut child: Child) -> Self {
        // Its stderr is read all the time, or a full pipe would stop it.
        let (pipe, (lines, stderr)) = (BufReader::new(child.stderr.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || pipe.lines().map_while(Result::ok).try_for_each(|line| lines.send(line + "\n")));
        Self { stderr, said: String::new(), child }
    }
}

impl Running {
    /// Returns the next line of stderr that contains `text`.
    #[track_caller]
    pub(crate) fn wait_for(&mut self, text: &str) -> String {
        loop {
            let Ok(line) = self.stderr.recv() else { panic!("it ended without {text:?}:\n{}", self.said) };
            self.said.push_str(&line);
            if line.contains(text) {
                return line;
            }
        }
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub(crate) fn finish(mut self) -> Run {
        let stdout = std::io::read_to_string(self.child.stdout.take().unwrap()).unwrap();
        self.said.extend(&self.stderr);
        Run { code: self.child.wait().unwrap().code(), stdout, stderr: std::mem::take(&mut self.said) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
