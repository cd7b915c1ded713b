//! `reeve up --watch`: applies each edit as it is saved, and has drift repaired meanwhile.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use reeve_bundle::{ReadError, Sources};
use reeve_client::{
    Client,
    wire::{Repair, RepairPolicy, Upkeep},
};
use reeve_contracts::OperationState;
use reeve_sdl::{Bundle, Parameters};
use tokio::time::sleep;

use super::upkeep;
use crate::{
    cli::{Build, Place},
    commands::up::{self, Up},
    exit::{Exit, Failure, Outcome},
    patience::{Interrupt, awaiting},
    terminal::{
        self,
        style::{self, Paint},
        words,
    },
};

/// Files are polled, which also works on shared and network folders, and for editors that save by renaming.
const GLANCE: Duration = Duration::from_millis(100);
/// Well within the five seconds for which the engine remembers it.
const ATTEND_EVERY: Duration = Duration::from_millis(500);
const MOST_NAMED: usize = 5;

pub(crate) async fn run(place: &Place, args: &Up, interrupt: &Interrupt) -> Outcome {
    let (mut files, mut told, mut session) = (Files::default(), Told::default(), None);
    loop {
        files.follow(&args.build);
        match up::run(place, args, interrupt).await {
            Err(failure) if failure.exit == Exit::Interrupted => return Err(failure),
            // No edit mends a command line, but a file may well be missing for a moment later on.
            Err(failure) if failure.exit == Exit::Usage && session.is_none() => return Err(failure),
            Err(failure) if failure.message.is_none() => terminal::say("Nothing was changed."),
            Err(failure) => terminal::explain(&failure),
            Ok(_) => {}
        }
        let client = match &mut session {
            Some(session) => session,
            unopened => unopened.insert(place.connect().await?),
        };
        let interrupted = interrupt.defer();
        terminal::say(format!("Watching {} and the lab. Ctrl-C stops.", args.build.file.display()).paint(style::DIM));
        let last_words = tokio::select! {
            biased;
            () = interrupted.cancelled() => "No longer watching. What is up keeps running.",
            () = files.saved() => continue,
            ended = attend(place, &client.client, &mut told) => ended.map(|()| "It has been taken down.")?,
        };
        terminal::say(last_words);
        return Ok(Exit::Done);
    }
}

/// Keeps the reconciler at work and tells what it does, until the lab is taken down.
async fn attend(place: &Place, client: &Client, told: &mut Told) -> Result<(), Failure> {
    loop {
        let is_up = awaiting("the engine", client.standing()).await?.scenario_name.is_some();
        if std::mem::replace(&mut told.was_up, is_up) && !is_up {
            return Ok(());
        }
        let upkeep = awaiting("the engine", client.attend()).await?;
        told.tell(place, upkeep);
        sleep(ATTEND_EVERY).await;
    }
}

/// What has been said already.
#[derive(Default)]
struct Told {
    was_up: bool,
    upkeep: Option<Upkeep>,
}

impl Told {
    fn tell(&mut self, place: &Place, now: Upkeep) {
        let before = self.upkeep.as_ref();
        if before.is_none() && now.own_policy == Some(RepairPolicy::Off) {
            terminal::warn("this environment's own policy is `off`, so drift is not looked for");
        }
        if let Some(repair) =
            now.last_repair.as_ref().filter(|_| before.is_some_and(|it| it.last_repair != now.last_repair))
        {
            terminal::say(describe(repair));
        }
        let hindered = |it: &Upkeep| (it.paused, it.restraint, it.setback.as_ref().map(|setback| setback.attempts));
        if before.map(hindered) != Some(hindered(&now)) {
            upkeep::hindrance(place, &now).into_iter().for_each(terminal::say);
        }
        self.upkeep = Some(now);
    }
}

fn describe(Repair { state, drifted, .. }: &Repair) -> String {
    let named =
        drifted.iter().take(MOST_NAMED).map(|(address, how)| format!("{} ({how})", words::resource(address.as_str())));
    let more = (drifted.len() > MOST_NAMED).then(|| format!("and {} more", drifted.len() - MOST_NAMED));
    let verdict = match state {
        OperationState::Succeeded => "Repaired".paint(style::GOOD),
        _ => "Not repaired".paint(style::BAD),
    };
    format!("{verdict}: {}", words::harmless(&named.chain(more).collect::<Vec<_>>().join(", ")))
}

/// The files that make up the scenario, each as it was just before it was last read.
#[derive(Default)]
struct Files(BTreeMap<PathBuf, Stamp>);

/// `None` for a file that is not there.
type Stamp = Option<(u64, u64, i64, i64)>;

fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

/// The files of content and builds. Whatever is wrong here, `up` is about to say.
fn sources(build: &Build, bundle: &Bundle) -> Vec<PathBuf> {
    let given = build.variables.values.iter().map(|(name, text)| (name.as_str(), text.as_str()));
    let in_file = |file: &PathBuf| Parameters::from_file("", &fs::read_to_string(file).ok()?).ok();
    let parameters = build.variables.files.iter().filter_map(in_file).chain(Parameters::from_texts(bundle, given).ok());
    let scenario = reeve_sdl::load(bundle, &parameters.fold(Parameters::new(), Parameters::overridden_by)).ok();
    scenario.and_then(|it| Sources::read(&build.file, &it).ok()).map(|sources| sources.paths).unwrap_or_default()
}

impl Files {
    /// Files are only ever added, so those that a broken edit hides are still watched.
    fn follow(&mut self, build: &Build) {
        let mut paths = [std::slice::from_ref(&build.file), &build.variables.files].concat();
        let beside = |name: &str| build.file.with_file_name(name);
        paths.push(beside(
            &Bundle::new(build.file.file_name().unwrap_or_default().to_string_lossy(), "").side_file_name(),
        ));
        match reeve_bundle::read(&build.file) {
            Ok(bundle) => paths.extend(bundle.files().map(|(name, _)| beside(name)).chain(sources(build, &bundle))),
            Err(ReadError::Missing { path } | ReadError::Unreadable { path, .. } | ReadError::NotUtf8 { path, .. }) => {
                paths.push(path)
            }
            Err(_) => {}
        }
        self.0.extend(paths.into_iter().map(|path| (path, None)));
        self.restamp();
    }

    /// Resolves once a file has changed and has then been left alone for a moment, as a save takes several steps.
    async fn saved(&mut self) {
        while !self.restamp() {
            sleep(GLANCE).await;
        }
        sleep(GLANCE).await;
        while self.restamp() {
            sleep(GLANCE).await;
        }
    }

    /// Returns whether any has changed.
    fn restamp(&mut self) -> bool {
        self.0.iter_mut().fold(false, |changed, (path, old)| {
            let new = stamp(path);
            (std::mem::replace(old, new) != new) || changed
        })
    }
}
