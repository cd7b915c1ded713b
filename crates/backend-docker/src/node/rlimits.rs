//! Reading process limits back. RAES takes only the guest's word for them, and not the Engine's.

use bollard::models::ResourcesUlimits;
use reeve_blueprint::interior::Access;

use super::{Guest, Node};
use crate::{Difference, Result};

impl Guest<'_> {
    pub(super) async fn check_process_limits(&self, node: &Node<'_>) -> Result<Difference> {
        let wanted = node.own.body.host_config.as_ref().and_then(|host| host.ulimits.as_ref());
        let Some(wanted) = wanted.filter(|_| self.container.is_running()) else { return Ok(None) };
        let table = self.script("read the process limits", "cat /proc/1/limits", &[]).await?;
        Ok(wanted.iter().any(|limit| is_exceeded(limit, &table)).then(|| "it has higher process limits".into()))
    }
}

/// A process may move its own soft limits and lower its hard ones, so only a higher hard limit is a difference.
fn is_exceeded(limit: &ResourcesUlimits, table: &str) -> bool {
    let row = if limit.name.as_deref() == Some("nofile") { "Max open files" } else { "Max locked memory" };
    let seen = table.lines().find_map(|line| line.strip_prefix(row)?.split_whitespace().nth(1)?.parse::<i64>().ok());
    limit.hard.is_some_and(|wanted| wanted >= 0 && seen.is_none_or(|seen| seen > wanted))
}
