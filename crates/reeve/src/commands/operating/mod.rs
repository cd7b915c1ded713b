//! The commands that look after what has been built.

mod backup;
mod doctor;
mod drift;
mod gc;
pub(crate) mod upkeep;
pub(crate) mod watch;

use std::time::Duration;

use clap::Subcommand;

use crate::{
    cli::{self, Place, Report, examples},
    exit::{Exit, Failure, Outcome},
    patience::{as_client, as_engine},
};

#[derive(Debug, Subcommand)]
pub(crate) enum Operating {
    /// Show what is no longer as the scenario has it; exit 5 if anything
    #[command(after_help = examples!("reeve drift", "reeve drift --format json"))]
    Drift(Report),
    /// Leave drift as it is until `resume`, to work on a node by hand
    #[command(after_help = examples!("reeve pause"))]
    Pause(Report),
    /// Repair drift again, and at once, after a pause, a cancel or failures
    #[command(after_help = examples!("reeve resume"))]
    Resume(Report),
    /// List what carries this store's labels and has no record, and then remove it; with --env, only there
    #[command(after_help = examples!("reeve gc          List, and ask on a terminal", "reeve gc --yes    List and remove"))]
    Gc(gc::Gc),
    /// Copy the store and its key to one file, while Reeve runs or not
    #[command(after_help = examples!("reeve backup", "reeve backup /mnt/safe/lab.backup --force"))]
    Backup(backup::Backup),
    /// Make a backup the state directory's store
    #[command(after_help = examples!("reeve restore lab.backup", "reeve restore lab.backup --force", "reeve restore lab.backup --state new --database-url postgres://reeve@db/reeve"))]
    Restore(backup::Restore),
    /// Show or set how long history is kept
    #[command(after_help = examples!("reeve retention", "reeve retention 7d"))]
    Retention {
        /// At least `1d`. What is older is deleted at once
        #[arg(value_name = "TIME", value_parser = cli::lifetime)]
        period: Option<Duration>,
        #[command(flatten)]
        report: Report,
    },
    /// Try what this host can do, check the state directory, and say how to mend what is wrong
    #[command(after_help = examples!("reeve doctor", "reeve doctor --format json"))]
    Doctor(Report),
}

pub(crate) fn run(place: &Place, command: Operating) -> Outcome {
    match command {
        Operating::Drift(report) => as_client(async |_| drift::run(place, report).await),
        Operating::Pause(report) => {
            as_client(async |_| upkeep::change(place, report, async |it| it.pause_repair().await).await)
        }
        Operating::Resume(report) => {
            as_client(async |_| upkeep::change(place, report, async |it| it.resume_repair().await).await)
        }
        Operating::Gc(args) => as_client(async |interrupt| gc::run(place, args, interrupt).await),
        Operating::Backup(args) => as_client(async |_| backup::back_up(on_this_host(place, "backup")?, args).await),
        Operating::Restore(args) => as_client(async |_| backup::restore(on_this_host(place, "restore")?, args).await),
        Operating::Retention { period, report } => as_client(async |_| upkeep::retention(place, period, report).await),
        Operating::Doctor(report) => {
            as_engine(async |interrupt| doctor::run(on_this_host(place, "doctor")?, report, interrupt).await)
        }
    }
}

fn on_this_host<'a>(place: &'a Place, command: &str) -> Result<&'a Place, Failure> {
    let refusal =
        || Failure::new(Exit::Usage, format!("`{command}` works on a state directory; run it on the server's host"));
    place.server.is_none().then_some(place).ok_or_else(refusal)
}
