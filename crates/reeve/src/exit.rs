//! How a command ends.

use std::{error::Error, process::ExitCode};

/// The exit statuses of every command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Done,
    /// The input was refused, or its plan has errors.
    Refused,
    Usage,
    /// This host or this build cannot do it.
    Unable,
    /// An operation failed, or its outcome is unknown.
    Failed,
    /// It ran, and the answer is no.
    No,
    Bug,
    /// `exec`: the command outlasted its timeout.
    TimedOut,
    /// `exec`: Reeve could not run the command, or lost it.
    NotRun,
    Interrupted,
    /// `exec`: the command's own status.
    Command(u8),
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Done => 0,
            Exit::Refused => 1,
            Exit::Usage => 2,
            Exit::Unable => 3,
            Exit::Failed => 4,
            Exit::No => 5,
            Exit::Bug => 70,
            Exit::TimedOut => 124,
            Exit::NotRun => 125,
            Exit::Interrupted => 130,
            Exit::Command(code) => code,
        })
    }
}

/// A command that ran its course has said all it has to say; one that could not is explained by `main`.
pub(crate) type Outcome = Result<Exit, Failure>;

/// What stopped a command, in the words that the user will read.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) exit: Exit,
    /// None if the reasons have been shown already.
    pub(crate) message: Option<String>,
    pub(crate) hint: Option<String>,
}

impl Failure {
    pub(crate) fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self { exit, message: Some(message.into()), hint: None }
    }

    pub(crate) fn explained(exit: Exit) -> Self {
        Self { exit, message: None, hint: None }
    }

    /// `doing` says what could not be done, and the error and its sources say why.
    pub(crate) fn because(exit: Exit, doing: impl AsRef<str>, error: &dyn Error) -> Self {
        Self::new(exit, format!("{}: {}", doing.as_ref(), with_sources(error)))
    }

    #[must_use]
    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    fn refusal(status: u16, problem: reeve_client::wire::Problem) -> Self {
        let exit = match status {
            500 => Exit::Bug,
            501 => Exit::Unable,
            502.. => Exit::Failed,
            _ => Exit::Refused,
        };
        let token = || "put a token in REEVE_TOKEN; `reeve token create` makes one on the server's host".to_owned();
        Self { exit, message: Some(problem.detail), hint: problem.hint.or_else(|| (status == 401).then(token)) }
    }
}

impl From<reeve_client::Error> for Failure {
    fn from(error: reeve_client::Error) -> Self {
        use reeve_client::Error::*;
        match error {
            Refused { status, problem, .. } => Self::refusal(status.as_u16(), *problem),
            Configuration(why) => Self::new(Exit::Usage, why),
            Disconnected(_) => Self::new(Exit::Failed, error.to_string())
                .with_hint("run the command again; it takes up the work where it stopped"),
            Connect { ref source, .. } if source.kind() == std::io::ErrorKind::InvalidData => {
                Self::new(Exit::Unable, with_sources(&error)).with_hint(
                    "the server must speak TLS, with a certificate that names this host and is no CA's; \
                     name its authority with --ca FILE",
                )
            }
            _ => Self::new(Exit::Unable, with_sources(&error)),
        }
    }
}

fn with_sources(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
