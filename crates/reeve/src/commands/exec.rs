//! `reeve exec`: a command in a node, with its streams and its status passed on untouched.

use std::{io::IsTerminal, time::Duration};

use reeve_client::{
    ExecEvent, ExecInput, ExecOutput,
    wire::{self, Channel, ExecRequest, Standing, Terminal, Window},
};
use tokio::{
    io::{self, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    signal::unix::{Signal, SignalKind, signal},
};

use crate::{
    backend,
    cli::{self, Place},
    exit::{Exit, Failure, Outcome},
    terminal::{
        self, Reader,
        raw::{self, RawMode},
        words,
    },
};

const INPUT_CHUNK_BYTES: usize = 64 * 1024;
/// What a shell adds to the number of the signal that killed a command.
const SIGNALLED: i32 = 128;

#[derive(Debug, clap::Args)]
pub(crate) struct Exec {
    /// Run as this user instead of root
    #[arg(long, short)]
    user: Option<String>,
    /// Kill the command and its children after this long: seconds, or such as `500ms` or `2m`
    #[arg(long, value_name = "TIME", value_parser = cli::duration)]
    timeout: Option<Duration>,
    /// Give the command a terminal. By default it has one if stdin, stdout and stderr all are one, and the backend can
    #[arg(long, short, overrides_with = "no_tty")]
    tty: bool,
    /// Give the command no terminal
    #[arg(long, short = 'T', overrides_with = "tty")]
    no_tty: bool,
    /// Accepted as by Docker; stdin is always passed on
    #[arg(long, short, hide = true)]
    interactive: bool,
    /// A node, or one instance of it, such as `web-2`
    node: String,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

pub(crate) async fn run(place: &Place, args: Exec) -> Outcome {
    // Any other status could be taken for the command's own.
    relay(place, args).await.map_err(|failure| Failure { exit: Exit::NotRun, ..failure })
}

async fn relay(place: &Place, args: Exec) -> Outcome {
    let session = super::connect(place).await?;
    let mut request = ExecRequest::new(args.command);
    request.user = args.user;
    request.timeout_seconds = args.timeout.map(|timeout| timeout.as_secs_f64());
    let is_attended = terminal::is_attended() && std::io::stdout().is_terminal();
    if args.tty || (is_attended && !args.no_tty && has_terminals_and_ports(&session.client.standing().await?)) {
        let term = std::env::var("TERM").unwrap_or_else(|_| "xterm".into());
        request.terminal = Some(Terminal::new(term, raw::window()));
    }
    let (input, output) = session.client.exec(&args.node, &request).await?;

    let ended = match request.terminal {
        Some(terminal) => on_terminal(input, output, terminal.window).await?,
        None => {
            tokio::spawn(feed(input, None));
            drain(output).await?
        }
    };
    let status = |code: i32| Exit::Command(code.try_into().unwrap_or(u8::MAX));
    match ended {
        None => Ok(Exit::Done),
        Some(wire::Exit::Code(code)) => Ok(status(code)),
        Some(wire::Exit::Signal(signal)) => Ok(status(SIGNALLED.saturating_add(signal))),
        Some(wire::Exit::TimedOut) => {
            let limit = words::duration(args.timeout.unwrap_or_default());
            terminal::explain(&Failure::new(Exit::TimedOut, format!("the command was killed after {limit}")));
            Ok(Exit::TimedOut)
        }
    }
}

/// Nothing runs on `sim`, and the protocol of remote backends has no call for either.
pub(super) fn has_terminals_and_ports(standing: &Standing) -> bool {
    standing
        .backend
        .as_deref()
        .is_none_or(|name| name != backend::SIM && !name.starts_with(reeve_backend_remote::PREFIX))
}

/// However this ends, the user's terminal is as it was before anything more is said on it.
async fn on_terminal(mut input: ExecInput, output: ExecOutput, first: Window) -> Result<Option<wire::Exit>, Failure> {
    let unable = |error| Failure::because(Exit::Unable, "cannot use the terminal", &error);
    let fatal = [SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()];
    let [terminate, hangup, quit] = fatal.map(|kind| {
        let mut arrivals = signal(kind).map_err(unable)?;
        Ok::<_, Failure>(async move { arrivals.recv().await.map(|()| wire::Exit::Signal(kind.as_raw_value())) })
    });
    let resizes = signal(SignalKind::window_change()).map_err(unable)?;
    // It may have changed while nothing listened.
    if raw::window() != first {
        let _ = input.resize(raw::window()).await;
    }
    let _raw = RawMode::enter().map_err(unable)?;
    tokio::spawn(feed(input, Some(resizes)));
    tokio::select! {
        ended = drain(output) => ended,
        killed = terminate? => Ok(killed),
        killed = hangup? => Ok(killed),
        killed = quit? => Ok(killed),
    }
}

/// An error here means that the command has ended, which the output tells better.
async fn feed(mut input: ExecInput, mut resizes: Option<Signal>) -> Result<(), reeve_client::Error> {
    let (mut stdin, mut chunk, mut is_open) = (io::stdin(), Vec::new(), true);
    loop {
        chunk.reserve(INPUT_CHUNK_BYTES);
        tokio::select! {
            read = stdin.read_buf(&mut chunk), if is_open => {
                is_open = matches!(read, Ok(1..));
                if is_open { input.write(std::mem::take(&mut chunk).into()).await? } else { input.close().await? }
            }
            Some(()) = async { resizes.as_mut()?.recv().await } => input.resize(raw::window()).await?,
            else => return Ok(()),
        }
    }
}

/// Returns how the command ended, or nothing if its output lost its reader first.
async fn drain(mut output: ExecOutput) -> Result<Option<wire::Exit>, Failure> {
    let (mut stdout, mut stderr) = (io::stdout(), io::stderr());
    loop {
        match output.next().await? {
            ExecEvent::Exited(exit) => return Ok(Some(exit)),
            ExecEvent::Output(Channel::Stderr, bytes) => drop(pass_on(&mut stderr, &bytes).await),
            ExecEvent::Output(Channel::Stdout, bytes) => {
                let reader = terminal::delivered(pass_on(&mut stdout, &bytes).await)?;
                if reader == Reader::Gone {
                    return Ok(None);
                }
            }
            _ => {}
        }
    }
}

async fn pass_on(stream: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    stream.write_all(bytes).await?;
    stream.flush().await
}
