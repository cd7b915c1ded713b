//! Holds what a backend says that it sees to what is known to be there.

use std::collections::BTreeMap;

use reeve_backend::{ErrorKind, Holding, Intent, Observed, Presence};
use reeve_contracts::{Address, ResourceType};
use serde::Deserialize;

use super::{draft::Draft, lab::Lab};
use crate::halt::{Fault, Halt, Judged};

/// What a look at something that is not as intended must find.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Sight {
    Absent,
    /// Absent or different.
    Damaged,
}

impl Lab {
    /// One `observe_all` of all that is held.
    pub(super) async fn survey(&self) -> Judged<BTreeMap<Address, Observed>> {
        if self.held.is_empty() {
            return Ok(BTreeMap::new());
        }
        let intents: Vec<_> = self.held.values().map(Holding::latest).cloned().collect();
        let answer = self.calls.ask("`observe_all`", async move |backend, scope| {
            Ok(backend.observe_all(&scope, &intents.iter().collect::<Vec<_>>()).await)
        });
        let seen = answer.await?.success()?;
        let (asked, answered) = (self.held.len(), seen.len());
        Fault::Misobserved.unless(asked == answered, format!("`observe_all` gave {answered} answers for {asked}"))?;
        Ok(self.held.keys().cloned().zip(seen).collect())
    }

    /// `because` says what happened to the resource.
    pub(super) async fn expect(&self, intent: &Intent, sight: Sight, because: &str) -> Judged {
        let (address, asked) = (&intent.resource.address, intent.clone());
        let look = self.calls.ask(format!("`observe` of {address}"), async move |backend, scope| {
            Ok(backend.observe(&scope, &asked).await)
        });
        match (sight, look.await?.success()?.presence) {
            (_, Presence::Absent) | (Sight::Damaged, Presence::Different(_)) => Ok(()),
            (_, presence) => Err(misobserved(address, because, &presence)),
        }
    }

    /// After an operation, all that is held is present and within authority, all else is absent, and `list` agrees.
    pub(super) async fn inspect(&self, draft: &Draft) -> Judged {
        for (address, seen) in self.survey().await? {
            match &seen.presence {
                Presence::Present(realized) => {
                    draft.gate("the observation of", self.held[&address].latest(), realized)?
                }
                other => return Err(misobserved(&address, "was built", other)),
            }
        }
        for intent in self.gone.values() {
            self.expect(intent, Sight::Absent, "was deleted").await?;
        }
        self.inspect_list().await
    }

    /// A scope that holds nothing has nothing listed, and no files.
    pub(super) async fn inspect_vacant(&self, when: &str) -> Judged {
        self.inspect_list().await?;
        let file = std::fs::read_dir(&self.calls.scope.directory).into_iter().flatten().flatten().next();
        file.map_or(Ok(()), |file| {
            Err(Fault::Leftover.because(format!("{when}, the scope's directory has `{}`", file.file_name().display())))
        })
    }

    async fn inspect_list(&self) -> Judged {
        let answer = self.calls.ask("`list`", async |backend, scope| backend.list(&scope).await).await?;
        if answer.result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unsupported) {
            return Ok(());
        }
        let listed = answer.success()?;
        if let Some(stray) = listed.iter().find(|address| !self.held.contains_key(*address)) {
            return Err(Fault::Leftover.because(format!("`list` names {stray}, which this scope should not hold")));
        }
        // What is placed on a node may have nowhere to carry a label.
        let nodes = self.held.iter().filter(|(_, it)| it.latest().resource.resource_type == ResourceType::Node);
        nodes.into_iter().try_for_each(|(node, _)| {
            Fault::Misobserved.unless(listed.contains(node), format!("{node} was built, yet `list` leaves it out"))
        })
    }
}

fn misobserved(address: &Address, because: &str, presence: &Presence) -> Halt {
    let said = match presence {
        Presence::Present(_) => "is present".into(),
        Presence::Absent => "is absent".into(),
        Presence::Different(how) => format!("differs ({how})"),
        Presence::Unknown(why) => format!("cannot be seen ({why})"),
    };
    Fault::Misobserved.because(format!("{address} {because}, yet `observe` says that it {said}"))
}
