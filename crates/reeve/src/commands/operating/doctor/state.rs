//! Whether the state directory is private, sound and has room. Nothing is made or changed.

use std::{os::unix::fs::MetadataExt, path::Path};

use reeve_engine::{Postgres, StateDirectory};
use rustix::fs::{Access, access, statvfs};

use super::{Finding, Verdict};
use crate::terminal::words;

const LOW_MIB: u64 = 100;

pub(super) async fn examine(state: &Path, database: Option<&Postgres>) -> Vec<Finding> {
    let nearest = state.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(state);
    let mut findings = vec![directory(state, nearest)];
    if let Some(database) = database {
        findings.push(match StateDirectory::verify(state, Some(database)).await {
            Ok(()) => Finding::ok("store", format!("{database} answers, and the key fits")),
            Err(error) => {
                Finding::amiss("store", Verdict::Failed, error.to_string(), "check --database-url and --key-file")
            }
        });
    } else if findings[0].verdict != Verdict::Failed && StateDirectory::exists(state) {
        findings.push(match StateDirectory::verify(state, None).await {
            Ok(()) => Finding::ok("store", "the database is whole, and its key fits"),
            Err(error) => Finding::amiss(
                "store",
                Verdict::Failed,
                error.to_string(),
                "`reeve restore FILE --force` puts a backup in its place",
            ),
        });
    }
    findings.extend(room(nearest));
    findings
}

fn directory(state: &Path, nearest: &Path) -> Finding {
    const CHECK: &str = "state";
    let elsewhere = |why: &str| {
        Finding::amiss(CHECK, Verdict::Failed, format!("{} {why}", nearest.display()), "name another with --state DIR")
    };
    let is_shared = |path: &Path| path.metadata().is_ok_and(|found| found.mode() & 0o077 != 0);
    let shown = state.display().to_string();
    if !nearest.is_dir() {
        elsewhere("is not a directory")
    } else if access(nearest, Access::WRITE_OK | Access::EXEC_OK).is_err() {
        elsewhere("cannot be written by this user")
    } else if StateDirectory::is_foreign(state) {
        elsewhere("holds other files, and is not a state directory")
    } else if !StateDirectory::exists(state) {
        Finding::ok(CHECK, format!("{shown} has no store yet, and one can be made"))
    } else if is_shared(state) || is_shared(&state.join("reeve.key")) {
        let remedy = format!("chmod go= {0} {0}/reeve.key", words::quoted(&shown));
        Finding::amiss(CHECK, Verdict::Warning, format!("{shown} or its key is open to other users"), remedy)
    } else {
        Finding::ok(CHECK, format!("{shown} is private"))
    }
}

fn room(path: &Path) -> Option<Finding> {
    let space = statvfs(path).ok()?;
    let free = space.f_bavail.saturating_mul(space.f_frsize) >> 20;
    let detail = format!("{free} MiB are free");
    Some(match free {
        LOW_MIB.. => Finding::ok("disk", detail),
        _ => {
            let verdict = if free == 0 { Verdict::Failed } else { Verdict::Warning };
            Finding::amiss(
                "disk",
                verdict,
                detail,
                "free some space; `reeve retention 1d` keeps less history from now on",
            )
        }
    })
}
