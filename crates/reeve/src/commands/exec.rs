//! `reeve exec`: a command in a node, with its streams and its status passed on untouched.

use reeve_client::{
    ExecEvent, ExecInput, ExecOutput,
    wire::{self, Channel, ExecRequest},
};
use tokio::io::{self, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::{
    cli::{Exec, Place},
    exit::{Exit, Failure, Outcome},
    terminal::{self, Reader, words},
};

const INPUT_CHUNK_BYTES: usize = 64 * 1024;
/// What a shell adds to the number of the signal that killed a command.
const SIGNALLED: i32 = 128;

pub(crate) async fn run(place: &Place, args: Exec) -> Outcome {
    // Any other status could be taken for the command's own.
    relay(place, args).await.map_err(|failure| Failure { exit: Exit::NotRun, ..failure })
}

async fn relay(place: &Place, args: Exec) -> Outcome {
    let session = place.connect_if_used().await?.ok_or_else(|| super::no_nodes(place))?;
    let mut request = ExecRequest::new(args.command);
    request.user = args.user;
    request.timeout_seconds = args.timeout.map(|timeout| timeout.as_secs_f64());
    let (input, output) = session.client.exec(&args.node, &request).await?;

    tokio::spawn(feed(input));
    let status = |code: i32| Exit::Command(code.try_into().unwrap_or(u8::MAX));
    match drain(output).await? {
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

/// An error here means that the command has ended, which the output tells better.
async fn feed(mut input: ExecInput) -> Result<(), reeve_client::Error> {
    let (mut stdin, mut chunk) = (io::stdin(), Vec::new());
    loop {
        chunk.reserve(INPUT_CHUNK_BYTES);
        match stdin.read_buf(&mut chunk).await {
            Ok(1..) => input.write(std::mem::take(&mut chunk).into()).await?,
            Ok(0) | Err(_) => return input.close().await,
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
                if terminal::delivered(pass_on(&mut stdout, &bytes).await)? == Reader::Gone {
                    return Ok(None);
                }
            }
        }
    }
}

async fn pass_on(stream: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    stream.write_all(bytes).await?;
    stream.flush().await
}
