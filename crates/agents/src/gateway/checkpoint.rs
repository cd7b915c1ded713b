//! Saving an agent, and beginning an episode from what was saved.

use std::{sync::Arc, time::Duration};

use reeve_contracts::{
    Digest, Json, OperationState,
    episode::{Request, Reset, TerminalReason},
};
use reeve_engine::{Actor, Error, Exit, Process, now};
use reeve_store::{CheckpointRecord, Store};
use reeve_wire::agents::{Archive, Checkpoint, Driver};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest as _, Sha256};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    sync::OwnedSemaphorePermit,
};

use super::{Agent, Capture, Job, Shell, Venue, agent::Enrolment, control::Report, decode, joining::Origin, new_id};
use crate::{records, runner};

const TAR_TIME: Duration = Duration::from_secs(600);
/// Both run as the agent's user, so neither reads or writes anything that the agent could not.
const PACK: &str = "LC_ALL=C exec tar -cf - .";
const UNPACK: &str = "find . -mindepth 1 -maxdepth 1 -exec rm -rf {} + 2>/dev/null; LC_ALL=C exec tar -xpf -";
const NOT_REWOUND: &str = "processes, other directories and nodes, shared state and spent budget were not rewound";

#[derive(Serialize, Deserialize)]
struct Saved {
    conversation: Value,
    mind: Value,
}

impl Agent {
    /// Saves its conversation, its memory, its place in its mail and its working directory.
    pub(crate) async fn checkpoint(&self) -> Result<Checkpoint, Error> {
        let _still = self.stand_still().await?;
        let (id, venue) = (new_id::<4>("checkpoint")?, self.venue());
        let saved = async {
            let archive = match self.shells().first() {
                Some(shell) => Some(self.pack(shell, &id).await?),
                None => None,
            };
            let conversation = if self.driver() == Driver::Runner { runner::save(self).await? } else { Value::Null };
            let state = Json::new(&Saved { conversation, mind: records::save(self).await? });
            let checkpoint =
                Checkpoint { id: id.clone(), episode_id: self.episode_id().into(), taken_at: now(), archive };
            let (id, agent, participant, summary) =
                (id.clone(), self.id().into(), self.name().into(), Json::new(&checkpoint));
            let record = CheckpointRecord { id, agent, participant, taken_at: checkpoint.taken_at, summary, state };
            self.write(vec![self.store().add_checkpoint(venue.name(), &record)?]).await.map(|()| checkpoint)
        };
        let saved = saved.await;
        if saved.is_err() {
            self.write(vec![self.store().drop_blob((venue.name(), self.id(), &id))]).await?;
        }
        saved
    }

    /// Waits for its commands to end, and starts none while the result is held.
    async fn stand_still(&self) -> Result<OwnedSemaphorePermit, Error> {
        let all = self.0.slots.clone().acquire_many_owned(self.settings().limits.calls_at_once as u32);
        self.while_live(all).await?.map_err(|_| Error::ShuttingDown)
    }

    pub(super) async fn working_directory(&self, shell: &Shell) -> Result<String, Error> {
        let ran = self.run_in(shell, Job::script("pwd", &[], self.settings().limits.call_time())).await?;
        let found = ran.stdout.text().strip_suffix('\n').filter(|_| ran.exit == Exit::SUCCESS).map(str::to_owned);
        found.ok_or_else(|| {
            Error::Conflict(format!("cannot enter the working directory: {:.300}", ran.stderr.text().trim()))
        })
    }

    async fn pack(&self, shell: &Shell, id: &str) -> Result<Archive, Error> {
        let (directory, limit) = (self.working_directory(shell).await?, self.settings().limits.checkpoint_bytes as u64);
        if directory == "/" {
            return Err(Error::Conflict(
                "its working directory is `/`; give its account a `home`, or its `shell` a `directory`".into(),
            ));
        }
        let Process { stdout, stderr, exit, .. } =
            self.scene().exec(&shell.node, Job::script(PACK, &[], TAR_TIME).command(shell).0).await?;
        let keep = async {
            let (mut stdout, mut hash, mut bytes) = (stdout, Sha256::new(), 0);
            for number in 0.. {
                let mut part = Vec::new();
                bytes +=
                    (&mut stdout).take(Store::BLOB_PART_BYTES as u64).read_to_end(&mut part).await.map_err(broken)?
                        as u64;
                if bytes > limit {
                    return Err(Error::Conflict(format!(
                        "{directory} takes more than the {limit} bytes that a checkpoint may"
                    )));
                } else if part.is_empty() {
                    break;
                }
                hash.update(&part);
                self.write(vec![self.store().put_blob_part((self.venue().name(), self.id(), id), number, &part)?])
                    .await?;
            }
            Ok((bytes, checksum(hash)))
        };
        let ((bytes, checksum), said, exit) =
            tokio::try_join!(keep, self.complaints(stderr), async { Ok(exit.await?) })?;
        // A log that grows is saved as far as it went.
        if exit != Exit::SUCCESS && !(exit == Exit::Code(1) && said.lines().all(|line| line.ends_with("as we read it")))
        {
            return Err(Error::Conflict(format!("cannot archive {directory}: `tar` {exit}: {said}")));
        }
        Ok(Archive { node: shell.node.clone(), directory, bytes, checksum })
    }

    /// Gives what `tar` could not put back, if anything.
    async fn unpack(&self, checkpoint: &CheckpointRecord, archive: &Archive) -> Result<Option<String>, Error> {
        let shell = Shell {
            directory: Some(archive.directory.clone()),
            ..self.shell(Some(&archive.node)).map_err(super::Failure::from)?
        };
        let Process { mut stdin, stderr, exit, .. } =
            self.scene().exec(&shell.node, Job::script(UNPACK, &[], TAR_TIME).command(&shell).0).await?;
        let feed = async {
            for number in 0.. {
                let Some(part) = self.venue().part(checkpoint, number).await? else { break };
                // If it has given up, its exit says why.
                let _ = stdin.write_all(&part).await;
            }
            let _ = stdin.flush().await;
            drop(stdin);
            Ok::<_, Error>(())
        };
        let ((), said, exit) = tokio::try_join!(feed, self.complaints(stderr), async { Ok(exit.await?) })?;
        Ok((exit != Exit::SUCCESS).then(|| format!("not all files were put back: `tar` {exit}: {said}")))
    }

    async fn complaints(&self, stderr: impl AsyncRead + Unpin) -> Result<String, Error> {
        Ok(self.scene().mask(Capture::of(stderr, 2000, 0).await.map_err(broken)?.text().trim()))
    }

    /// Puts a new episode in the place of this one, so that a step that waits for the agent goes on waiting.
    async fn give_way(&self, actor: &Actor, checkpoint: &str) -> Result<(), Error> {
        let (_still, environment, mut reset) = (self.stand_still().await?, self.environment(), Reset::default());
        reset.reason = format!("it was restored from {checkpoint}");
        let receipt = environment.move_episode(actor, self.address().clone(), Request::Reset(reset), None).await?;
        let status = environment.wait(receipt.operation_id).await?;
        if status.state != OperationState::Succeeded {
            return Err(super::joining::cannot_begin(&status));
        }
        self.end(TerminalReason::Interrupted, "another episode replaced it").await.map(drop)
    }
}

impl Venue {
    pub(super) async fn restore(
        self: &Arc<Self>,
        actor: &Actor,
        name: &str,
        id: &str,
        report: &mut Report,
    ) -> Result<Agent, Error> {
        let checkpoint = self.store().checkpoint(self.name(), id).await?.filter(|it| it.participant == name);
        let checkpoint = checkpoint.ok_or_else(|| Error::NotFound(format!("`{name}` has no checkpoint `{id:.64}`")))?;
        let (Checkpoint { archive, .. }, Saved { conversation, mind }) =
            (decode(&checkpoint.summary)?, decode(&checkpoint.state)?);
        if let Some(archive) = &archive {
            self.verify(&checkpoint, archive.checksum).await?;
        }
        let (_door, live) = self.enter(name).await?;
        if let Some(live) = live {
            live.give_way(actor, id).await?;
        }
        let after = self.latest(name).await?;
        let Enrolment { mut join, driver, predecessor, .. } = decode(&after.enrolment)?;
        join.driver = Some(driver);
        let micros =
            predecessor.map_or(0, |(_, micros)| micros) + super::registry::time_used(&after)?.as_micros() as u64;
        let recruit = self.enrol(actor, name, join, Origin::Restored { after: &after, micros }).await?;
        if let Some(archive) = &archive {
            let trouble = recruit.agent.unpack(&checkpoint, archive).await;
            report.notes.extend(trouble.unwrap_or_else(|error| Some(format!("no file was put back: {error}"))));
        }
        let mut writes = records::load(&recruit.agent, mind).await?;
        if driver == Driver::Runner && !conversation.is_null() {
            writes.extend(runner::load(&recruit.agent, conversation).await?);
        }
        report.notes.push(NOT_REWOUND.into());
        recruit.begin(writes).await
    }

    async fn verify(&self, checkpoint: &CheckpointRecord, expected: Digest) -> Result<(), Error> {
        let mut hash = Sha256::new();
        for number in 0.. {
            let Some(part) = self.part(checkpoint, number).await? else { break };
            hash.update(part);
        }
        let damaged = || Error::Conflict(format!("the archive of {} does not match its checksum", checkpoint.id));
        (checksum(hash) == expected).then_some(()).ok_or_else(damaged)
    }

    async fn part(&self, checkpoint: &CheckpointRecord, number: u64) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.store().blob_part((self.name(), &checkpoint.agent, &checkpoint.id), number).await?)
    }
}

fn checksum(hash: Sha256) -> Digest {
    <[u8; 32]>::from(hash.finalize()).into()
}

fn broken(error: std::io::Error) -> Error {
    Error::Conflict(format!("the archive was broken off: {error}"))
}
