//! Forgetting old episodes of agents, and what agents have read or overwritten.

use reeve_contracts::Timestamp;
use sqlx::{AnyConnection, AssertSqlSafe};

use crate::{Error, dialect::Dialect, sql::sql};

/// The agents of `$1` whose whole series ended before `$2`, and that no run's report needs. A series shares a budget,
/// so it goes as one.
const SPENT: &str = "SELECT id FROM agents WHERE environment = $1 AND series NOT IN
    (SELECT series FROM agents a WHERE environment = $1 AND (ended_at IS NULL OR ended_at >= $2 OR EXISTS
        (SELECT 1 FROM runs r WHERE r.environment = $1 AND r.started_at <= a.ended_at
         AND (r.ended_at IS NULL OR r.ended_at >= a.joined_at))))";

/// Each table, with its column that names an agent.
const BELONGINGS: [(&str, &str); 8] = [
    ("agent_blobs", "agent"),
    ("agent_calls", "agent"),
    ("agent_checkpoints", "agent"),
    ("agent_inbox", "agent"),
    ("agent_notices", "agent"),
    ("agent_turns", "agent"),
    ("memories", "episode"),
    ("agents", "id"),
];

/// Each takes the horizon. The last row of a mailbox or a space stays, so that no number is used twice.
pub(super) const EXPIRE: [&str; 2] = [
    "DELETE FROM mail WHERE posted_at < $1
     AND position <= (SELECT position FROM mail_cursors c WHERE c.environment = mail.environment AND c.mailbox = mail.mailbox)
     AND position < (SELECT MAX(position) FROM mail m WHERE m.environment = mail.environment AND m.mailbox = mail.mailbox)",
    "DELETE FROM shared_changes AS c WHERE at < $1
     AND revision < (SELECT MAX(revision) FROM shared_changes l WHERE l.environment = c.environment AND l.space = c.space)
     AND NOT EXISTS (SELECT 1 FROM shared_keys k WHERE k.environment = c.environment AND k.space = c.space
                     AND k.key = c.key AND k.revision = c.revision LIMIT 1 OFFSET 0)",
];

pub(super) async fn forget(connection: &mut AnyConnection, environment: &str, before: Timestamp) -> Result<(), Error> {
    let any = sql!(AssertSqlSafe(format!("{SPENT} LIMIT 1")), environment, before);
    if any.fetch_optional(&mut *connection).await?.is_some() {
        let spent = Dialect::of(connection).among(SPENT);
        for (table, column) in BELONGINGS {
            let delete = format!("DELETE FROM {table} WHERE environment = $1 AND {column} {spent}");
            sql!(AssertSqlSafe(delete), environment, before).execute(&mut *connection).await?;
        }
    }
    Ok(())
}
