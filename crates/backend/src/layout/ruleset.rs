//! One namespace's firewall, as input for `nft -f`.

use std::{fmt::Write, ops::Range};

use serde::{Deserialize, Serialize};

/// In a user namespace `nft` cannot enlarge its socket's buffer, which holds 208 KiB, and a transaction must fit it.
const TRANSACTION_BYTES: usize = 150_000;

/// The most members that one rule's set may have, so that any rule fits a transaction.
pub(super) const SET_MEMBERS: usize = 200;

/// The one hook at which addresses are translated, and nothing is filtered.
pub(super) const NAT_HOOK: &str = "postrouting";

/// The rules of one network namespace. The default has none.
#[doc(hidden)]
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ruleset {
    /// Each chain's name and rules. A chain follows those that it jumps to.
    pub(super) chains: Vec<(String, Vec<String>)>,
    /// The hooks that have a chain of their own name.
    pub(super) hooks: Vec<String>,
}

impl Ruleset {
    /// The scripts to run, in order, to load these rules as table number `earlier.end` in place of the `earlier` ones.
    ///
    /// Packets meet nothing of the new table until the last script, which also removes the old: the swap is atomic
    /// however many scripts it takes. Never use a number twice, since an interrupted load leaves its table behind.
    pub fn scripts(&self, earlier: Range<u64>) -> Vec<String> {
        let table = format!("inet reeve{}", earlier.end);
        let commands = self.chains.iter().flat_map(|(chain, rules)| {
            let rules = rules.iter().map(|rule| format!("add rule {table} {chain} {rule}\n")).collect::<Vec<_>>();
            [format!("add chain {table} {chain}\n")].into_iter().chain(rules)
        });
        let (mut scripts, mut script, mut size) = (Vec::new(), format!("add table {table}\n"), 0);
        for command in commands {
            size += message_bytes(&command);
            if size > TRANSACTION_BYTES {
                scripts.push(std::mem::take(&mut script));
                size = message_bytes(&command);
            }
            script.push_str(&command);
        }
        for hook in &self.hooks {
            let kind = if hook == NAT_HOOK { "nat" } else { "filter" };
            let _ = writeln!(script, "add chain {table} {hook}_hook {{ type {kind} hook {hook} priority 0; }}");
            let _ = writeln!(script, "add rule {table} {hook}_hook jump {hook}");
        }
        for number in earlier {
            // Adding it first makes it safe to delete a table that was never made.
            let _ = writeln!(script, "add table inet reeve{number}\ndelete table inet reeve{number}");
        }
        scripts.push(script);
        scripts
    }
}

/// More than a command takes as netlink messages.
fn message_bytes(command: &str) -> usize {
    500 + 8 * command.len()
}
