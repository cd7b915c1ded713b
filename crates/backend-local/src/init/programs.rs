//! The processes that a node keeps running.

use std::time::{Duration, Instant};

use rustix::process::Pid;

use super::{
    family::{self, Family},
    log::Log,
    spawn::{Input, Life, Spawner},
};
use crate::{
    fault::Result,
    protocol::{Difference, Environment, Exit, Failure, Launch, ProgramState, Restart, Workload},
};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A run of this length makes the next pause the first again.
const STEADY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Programs {
    all: Vec<Program>,
    /// What they were started with; `None` until they all have been.
    environment: Option<Environment>,
    restart: Restart,
}

struct Program {
    launch: Launch,
    run: Run,
    restarts: u32,
    pause: Duration,
    due: Option<Instant>,
    fresh: bool,
    failure: Option<Failure>,
}

struct Run {
    life: Life,
    family: Family,
    began: Instant,
}

impl Run {
    fn start(launch: &Launch, spawner: &mut Spawner, log: &mut Log) -> Result<Self> {
        let child = spawner.spawn(launch, Input::Empty)?;
        let run = Self { life: child.life, family: child.family, began: Instant::now() };
        log.follow(&launch.name, child);
        Ok(run)
    }
}

impl Program {
    /// Acts on the end of the run, if it has ended.
    fn review(&mut self, restart: Restart, log: &mut Log) {
        let Life::Ended(exit) = self.run.life else { return };
        if exit != Exit::SUCCESS {
            self.failure = Some(Failure { exit, stderr: log.stderr_tail(self.run.family) });
        }
        if self.run.began.elapsed() >= STEADY {
            self.pause = FIRST_PAUSE;
        }
        self.due = restart.follows(exit).then(|| Instant::now() + self.pause);
    }

    fn restart(&mut self, restart: Restart, spawner: &mut Spawner, log: &mut Log) -> Result<()> {
        // What the last run left behind may hold its port.
        family::kill(&[self.run.family]);
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        self.due = self.due.map(|_| Instant::now() + self.pause);
        self.run = Run::start(&self.launch, spawner, log)?;
        self.due = None;
        self.restarts = self.restarts.saturating_add(1);
        self.review(restart, log);
        Ok(())
    }
}

impl Programs {
    fn run_as(&self, launches: &[Launch], environment: &Environment) -> bool {
        self.environment.as_ref() == Some(environment) && self.all.iter().map(|program| &program.launch).eq(launches)
    }

    /// Starts everything again if a command or the environment has changed, and otherwise only what has failed.
    pub(super) fn start(&mut self, workload: Workload, spawner: &mut Spawner, log: &mut Log) -> Result<()> {
        self.restart = workload.restart;
        if self.run_as(&workload.programs, &spawner.environment) {
            return self.all.iter_mut().try_for_each(|program| {
                let owed = |exit| exit != Exit::SUCCESS || self.restart.follows(exit);
                program.fresh = matches!(program.run.life, Life::Ended(exit) if owed(exit));
                (program.failure, program.due) = (None, None);
                if program.fresh { program.restart(self.restart, spawner, log) } else { Ok(()) }
            });
        }
        self.environment = None;
        family::stop(&self.all.drain(..).map(|program| program.run.family).collect::<Vec<_>>());
        for launch in workload.programs {
            let run = Run::start(&launch, spawner, log)?;
            let mut program =
                Program { launch, run, restarts: 0, pause: FIRST_PAUSE, due: None, fresh: true, failure: None };
            program.review(self.restart, log);
            self.all.push(program);
        }
        self.environment = Some(spawner.environment.clone());
        Ok(())
    }

    /// Returns whether that was the end of a program that will not be started again from here.
    pub(super) fn exited(&mut self, pid: Pid, exit: Exit, log: &mut Log) -> bool {
        self.all.iter_mut().find(|program| program.run.life == Life::Running(pid)).is_some_and(|program| {
            program.run.life = Life::Ended(exit);
            program.review(self.restart, log);
            program.due.is_none()
        })
    }

    pub(super) fn next_restart(&self) -> Option<Instant> {
        self.all.iter().filter_map(|program| program.due).min()
    }

    pub(super) fn restart_due(&mut self, spawner: &mut Spawner, log: &mut Log) {
        let now = Instant::now();
        for program in self.all.iter_mut().filter(|program| program.due.is_some_and(|due| due <= now)) {
            // If its user or directory is gone, it stays due.
            let _ = program.restart(self.restart, spawner, log);
        }
    }

    pub(super) fn check(&self, workload: &Workload, environment: &Environment) -> Difference {
        if self.environment.is_none() {
            return Some("it has not been started".into());
        }
        if !self.run_as(&workload.programs, environment) || self.restart != workload.restart {
            return Some("its processes or environment differ".into());
        }
        self.all.iter().find_map(|program| match program.run.life {
            Life::Ended(exit) if exit != Exit::SUCCESS => Some(format!("{} {}", program.launch.name, exit)),
            _ => None,
        })
    }

    pub(super) fn check_limits(&self, spawner: &Spawner) -> Difference {
        self.all.iter().find_map(|Program { launch: Launch { name, .. }, run, .. }| {
            let has_escaped = matches!(run.life, Life::Running(pid) if spawner.has_escaped_limits(name, pid));
            has_escaped.then(|| format!("{name} has higher process limits"))
        })
    }

    pub(super) fn states(&self) -> Vec<ProgramState> {
        let state = |program: &Program| ProgramState {
            name: program.launch.name.clone(),
            exit: if let Life::Ended(exit) = program.run.life { Some(exit) } else { None },
            restarts: program.restarts,
            fresh: program.fresh,
            failure: program.failure.clone(),
        };
        self.all.iter().map(state).collect()
    }
}
