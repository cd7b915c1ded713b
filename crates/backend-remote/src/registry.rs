//! The programs that a state directory's owner has named, each in a file that only the owner can write.
//!
//! A request carries only a name, and a name finds only such a file. So no caller of the API can choose a command.

use std::{
    collections::HashMap,
    fs::{self, DirBuilder},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use reeve_backend::Error;
use tokio::sync::OnceCell;

use crate::{PREFIX, Program, Remote, program::is_name_character};

/// A program as its file had it, and the backend that was started from that.
type Started = (Program, Arc<OnceCell<Remote>>);

#[derive(Debug)]
pub struct Registry {
    directory: PathBuf,
    started: Mutex<HashMap<String, Started>>,
}

impl Registry {
    /// Its place in a state directory.
    pub const FOLDER: &str = "remote";

    /// The registry of a state directory, which need not exist.
    pub fn of(state: &Path) -> Self {
        Self { directory: state.join(Self::FOLDER), started: Mutex::default() }
    }

    /// Remembers a program durably, under its [name](Program::name). The state directory must exist.
    pub fn register(&self, program: &Program) -> io::Result<String> {
        let name = program.name();
        DirBuilder::new().mode(0o700).recursive(true).create(&self.directory)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        writeln!(file, "{}", serde_json::to_string_pretty(program)?)?;
        file.as_file().sync_all()?;
        file.persist(self.file(&name).ok_or(io::ErrorKind::InvalidFilename)?)?;
        fs::File::open(&self.directory)?.sync_all()?;
        Ok(name)
    }

    /// The program that is remembered under `name`, if any is.
    pub fn program(&self, name: &str) -> Result<Option<Program>, Error> {
        let Some(file) = self.file(name) else { return Ok(None) };
        let unreadable = |why: String| {
            let message = format!("cannot read how to start {name}: {why}");
            Error::host(message, format!("mend {}", file.display())).without_effect()
        };
        let bytes = match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|error| unreadable(error.to_string()))?,
        };
        reeve_contracts::strict::from_slice(&bytes).map(Some).map_err(|invalid| unreadable(invalid.to_string()))
    }

    /// The backend of that name, running. Its file is read each time, so that mending it needs no restart.
    pub async fn open(&self, name: &str) -> Result<Option<Remote>, Error> {
        let Some((program, file)) = self.program(name)?.zip(self.file(name)) else { return Ok(None) };
        let cell = {
            let mut started = self.started.lock().unwrap_or_else(PoisonError::into_inner);
            started.retain(|known, (as_started, _)| known != name || *as_started == program);
            started.entry(name.to_owned()).or_insert_with(|| (program.clone(), Arc::default())).1.clone()
        };
        let running = async {
            let remote = cell.get_or_try_init(|| Remote::start(program)).await?;
            remote.session().await.map(|_| Some(remote.clone()))
        };
        running.await.map_err(|error| {
            let remembered = format!("its command and options are in {}", file.display());
            let hint = error.hint().map_or(remembered.clone(), |hint| format!("{hint}; {remembered}"));
            Error::host(error.to_string(), hint).without_effect()
        })
    }

    fn file(&self, name: &str) -> Option<PathBuf> {
        let stem = name.strip_prefix(PREFIX).filter(|stem| stem.len() <= 64 && stem.chars().all(is_name_character))?;
        Some(self.directory.join(format!("{stem}.json")))
    }
}
