//! The processes that a node keeps running. Each has a supervisor: a few lines of `sh`, run as its user.

use crate::{Activity, Environment, Launch, Ownership, ProgramState, Restart, Socket, Workload};
use reeve_backend::{Error, Exit};
use serde::{Deserialize, Serialize};

use super::{FAMILY, Held, Interior, Memory, OWN_DIRECTORY, Result, new_mark};

const SUPERVISE: &str = include_str!("scripts/supervise.sh");
const RELAY: &str = include_str!("scripts/relay.sh");

/// `TERM`, and `KILL` for what is left 2 s later.
const STOP: &str = r#"
for mark; do signal TERM $mark; done
for mark; do
    for _ in 1 2 3 4 5 6 7 8 9 10; do signal 0 $mark || break; sleep 0.2; done
    end $mark; rm -rf /.reeve/programs/$mark
done"#;

/// A line for each mark: its program's state, its restarts, and whether it is supervised.
const LOOK: &str = r#"
for mark; do
    pid=0 state=running restarts=0
    read -r pid state restarts 2>/dev/null </.reeve/programs/$mark/state
    if [ "${pid:-0}" = 0 ] || is_member $mark $pid 2>/dev/null; then supervised=yes; else supervised=no; fi
    echo "${state:-running} ${restarts:-0} $supervised"
done"#;

/// What a node's processes were started with.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Started {
    /// Each with the mark of its family, which also names its directory.
    programs: Vec<(Launch, u32)>,
    environment: Environment,
    restart: Restart,
    /// False from before the first is started until the last has been.
    is_whole: bool,
}

impl Interior<'_> {
    /// Whether the processes were last started as the workload says.
    pub(super) fn runs(&self, memory: &Memory, workload: &Workload) -> bool {
        memory.started.as_ref().map_or(workload.programs.is_empty(), |started| {
            started.is_whole && started.serves(memory, workload) && started.restart == workload.restart
        })
    }

    /// Notes that no process runs any more.
    pub async fn forget_programs(&self, memory: &mut Held) -> Result<()> {
        self.remember(memory, |memory| memory.started = None).await
    }

    /// Starts everything again if a command or the environment has changed, and otherwise only what has failed.
    pub async fn start_programs(&self, memory: &mut Held, workload: &Workload) -> Result<()> {
        let old = memory.started.clone();
        let kept = old.as_ref().filter(|old| old.is_whole && old.serves(memory, workload));
        let states = if kept.is_some() { self.program_states(memory, false).await?.programs } else { Vec::new() };
        let stays = |index: usize| {
            let state = states.get(index)?;
            let is_due = state.exit.is_some_and(|exit| exit != Exit::SUCCESS || workload.restart.follows(exit));
            kept.filter(|_| !is_due).map(|kept| kept.programs[index].1)
        };
        let marks: Vec<_> = (0..workload.programs.len()).map(stays).collect();
        let stopped = old.iter().flat_map(|old| &old.programs).filter(|(_, mark)| !marks.contains(&Some(*mark)));
        let stopped: Vec<_> = stopped.map(|(_, mark)| mark.to_string()).collect();
        if !stopped.is_empty() {
            let marks: Vec<_> = stopped.iter().map(String::as_str).collect();
            self.0.script("stop the processes", &format!("{FAMILY}{STOP}"), &marks).await?;
        }
        if workload.programs.is_empty() {
            return self.forget_programs(memory).await;
        }
        let programs = workload.programs.iter().cloned().zip(marks.iter().map(|mark| mark.unwrap_or_else(new_mark)));
        let (environment, restart) = (memory.environment.clone(), workload.restart);
        let started = Started { programs: programs.collect(), environment, restart, is_whole: false };
        self.remember(memory, |memory| memory.started = Some(started.clone())).await?;
        self.launch(memory, &started, &marks).await?;
        self.remember(memory, |memory| memory.started = Some(Started { is_whole: true, ..started })).await
    }

    /// Starts the programs that are not `running`.
    async fn launch(&self, memory: &Memory, started: &Started, running: &[Option<u32>]) -> Result<()> {
        let mut fresh = Vec::new();
        for ((launch, mark), _) in started.programs.iter().zip(running).filter(|(_, running)| running.is_none()) {
            if let Some(directory) = &launch.directory {
                let what = format!("use {directory} as the working directory of `{}`", launch.name);
                self.0.script(&what, r#"cd "$1""#, &[directory]).await?;
            }
            fresh.push((launch, *mark, self.credentials(launch).await?));
        }
        self.put_own(|archive, base| {
            let public = Ownership::root(0o644);
            archive.file(&format!("{base}/supervise"), format!("{FAMILY}\n{SUPERVISE}").as_bytes(), public)?;
            archive.file(&format!("{base}/relay"), RELAY.as_bytes(), public)?;
            archive.file(&format!("{base}/programs/policy"), format!("{:?}\n", started.restart).as_bytes(), public)?;
            for (launch, mark, who) in &fresh {
                // Root's group, for a root that has dropped the right to ignore modes.
                let (directory, own) =
                    (format!("{base}/programs/{mark}"), |mode| Ownership { uid: who.uid, gid: 0, mode });
                // The words are in a file, or `pkill -f` would take the supervisor for its program.
                let words = shlex::try_join(launch.argv.iter().map(String::as_str));
                let command =
                    format!("mark={mark}\nset -- {}\n", words.map_err(|_| Error::failed("a command holds a NUL"))?);
                archive.directory(&directory, own(0o770))?;
                archive.file(&format!("{directory}/command"), command.as_bytes(), own(0o440))?;
                archive.pipe(&format!("{directory}/out"), own(0o660))?;
                archive.pipe(&format!("{directory}/err"), own(0o660))?;
            }
            Ok(())
        })
        .await?;
        let script = |name: &str, arguments: &[&str]| {
            ["/bin/sh", &format!("{OWN_DIRECTORY}/{name}")]
                .iter()
                .chain(arguments)
                .map(|word| (*word).to_owned())
                .collect()
        };
        let root = (Launch::default(), self.credentials(&Launch::default()).await?);
        for (launch, mark, who) in &fresh {
            let directory = format!("{OWN_DIRECTORY}/programs/{mark}");
            let name = launch.name.replace(char::is_control, " ");
            self.0.spawn(&Memory::default(), &root.0, &root.1, script("relay", &[&directory, &name])).await?;
            self.0.spawn(memory, launch, who, script("supervise", &[&directory])).await?;
        }
        Ok(())
    }

    /// The supervised processes, and with `sockets` what the node listens on.
    pub async fn program_states(&self, memory: &Memory, sockets: bool) -> Result<Activity> {
        let programs = memory.started.as_ref().map_or(&[][..], |started| &started.programs);
        if !self.0.is_running() || (programs.is_empty() && !sockets) {
            return Ok(Activity::default());
        }
        let tables = Socket::TABLES.iter().filter(|_| sockets);
        let tables: String = tables.map(|table| format!("\necho {table}; cat /proc/net/{table} 2>/dev/null")).collect();
        let marks: Vec<_> = programs.iter().map(|(_, mark)| mark.to_string()).collect();
        let marks: Vec<_> = marks.iter().map(String::as_str).collect();
        let printed =
            self.0.script("look at the processes", &format!("{FAMILY}{LOOK}{tables}\nexit 0"), &marks).await?;

        let (mut lines, mut activity, mut table) = (printed.lines(), Activity::default(), "");
        for ((launch, _), line) in programs.iter().zip(lines.by_ref()) {
            let words: Vec<_> = line.split(' ').collect();
            let number = |index: usize| words.get(index).and_then(|word| word.parse::<i32>().ok());
            // Nothing but a signal takes a supervisor away while its program runs.
            let exit = number(0).map(Exit::Code).or((words.last() == Some(&"no")).then_some(Exit::Signal(9)));
            activity.programs.push(ProgramState::new(&launch.name, exit, number(1).unwrap_or_default().unsigned_abs()));
        }
        for line in lines {
            match Socket::TABLES.into_iter().find(|name| *name == line) {
                Some(next) => table = next,
                None => activity.sockets.extend(Socket::of_row(table, line)),
            }
        }
        Ok(activity)
    }
}

impl Started {
    fn serves(&self, memory: &Memory, workload: &Workload) -> bool {
        self.environment == memory.environment && self.programs.iter().map(|(launch, _)| launch).eq(&workload.programs)
    }
}
