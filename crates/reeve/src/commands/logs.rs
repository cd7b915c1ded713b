//! `reeve logs`.

use serde_json::json;

use crate::{
    cli::{Format, Logs, Place},
    exit::{Exit, Outcome},
    terminal::{
        self, Reader,
        style::{self, Paint},
        words::harmless,
    },
};

pub(crate) async fn run(place: &Place, args: Logs) -> Outcome {
    let session = place.connect_if_used().await?.ok_or_else(|| super::no_nodes(place))?;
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
        let source = harmless(&format!("{}/{} |", line.node, line.process));
        if terminal::result(format_args!("{} {}", source.paint(style::ACCENT), harmless(&line.text)))? == Reader::Gone {
            break;
        }
    }
    if !any {
        terminal::say("No process has written anything yet.");
    }
    Ok(Exit::Done)
}
