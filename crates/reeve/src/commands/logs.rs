//! `reeve logs`.

use reeve_client::{Client, wire::LogLine};
use serde_json::json;

use crate::{
    cli::{Format, Place, Report},
    exit::{Exit, Failure, Outcome},
    terminal::{
        self, Reader,
        style::{self, Paint},
        words::harmless,
    },
};

#[derive(Debug, clap::Args)]
pub(crate) struct Logs {
    /// Only this node
    node: Option<String>,
    /// Go on with each line as it is written. With `--format json`, each line is a document
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    report: Report,
}

pub(crate) async fn run(place: &Place, args: Logs) -> Outcome {
    let session = super::connect(place).await?;
    if args.follow {
        return follow(&session.client, &args).await;
    }
    let mut logs = session.client.logs(args.node.as_deref()).await?;

    if args.report.format == Format::Json {
        let mut lines = Vec::new();
        while let Some(line) = logs.next().await? {
            lines.push(line);
        }
        terminal::document(&json!({ "lines": lines }))?;
        return Ok(Exit::Done);
    }

    let mut any = false;
    while let Some(line) = logs.next().await? {
        any = true;
        if show(&line)? == Reader::Gone {
            break;
        }
    }
    if !any {
        terminal::say("No process has written anything yet.");
    }
    Ok(Exit::Done)
}

async fn follow(client: &Client, args: &Logs) -> Outcome {
    let mut logs = client.follow_logs(args.node.as_deref()).await?;
    let lost =
        |_| Failure::new(Exit::Failed, "the logs were broken off: the engine has stopped, or the backend failed");
    while let Some(line) = logs.next().await.map_err(lost)? {
        let reader = match args.report.format {
            Format::Json => terminal::document_on_a_line(&line)?,
            Format::Text => show(&line)?,
        };
        if reader == Reader::Gone {
            return Ok(Exit::Done);
        }
    }
    terminal::say("The lab was taken down.");
    Ok(Exit::Done)
}

fn show(line: &LogLine) -> Result<Reader, Failure> {
    let source = harmless(&format!("{}/{} |", line.node, line.process));
    terminal::line(format_args!("{} {}", source.paint(style::ACCENT), harmless(&line.text)))
}
