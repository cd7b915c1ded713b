use std::{fs, io, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::Error;

const FENCES: &str = ".fences";

/// The environment that a call concerns. Label what you make with its ids and fence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scope {
    /// Unique to the store; lower-case hexadecimal digits.
    pub store_id: String,
    /// Unique within the store, and stable for as long as the environment holds anything.
    pub environment_id: String,
    /// Rises whenever the environment gets a new owner. Refuse a call that has a lower one than you have seen.
    pub fence: u64,
    /// An absolute path for the backend's own files, inside the state directory. The backend makes and removes it.
    pub directory: PathBuf,
}

impl Scope {
    /// The engine makes them; a test of a backend can make its own, with a temporary `directory`.
    pub fn new(store_id: impl Into<String>, environment_id: impl Into<String>, fence: u64, directory: PathBuf) -> Self {
        Self { store_id: store_id.into(), environment_id: environment_id.into(), fence, directory }
    }

    /// Makes [`directory`](Self::directory), notes the fence there, and fails if a higher one has been noted.
    ///
    /// Call it before each change, unless the substrate has a better place for the fence. Calls may overlap.
    pub fn claim(&self) -> Result<(), Error> {
        // A file for each fence: making one is atomic, where rewriting one could lose the higher to a race.
        let highest = || -> io::Result<Option<u64>> {
            let fences = self.directory.join(FENCES);
            fs::create_dir_all(&fences)?;
            fs::File::create(fences.join(self.fence.to_string()))?;
            let noted = fs::read_dir(&fences)?.filter_map(|file| file.ok()?.file_name().to_str()?.parse().ok());
            let noted: Vec<u64> = noted.collect();
            for lower in noted.iter().filter(|&&fence| fence < self.fence) {
                let _ = fs::remove_file(fences.join(lower.to_string()));
            }
            Ok(noted.into_iter().max())
        };
        let failure = match highest() {
            Ok(highest) if highest <= Some(self.fence) => return Ok(()),
            Ok(_) => "a later engine owns this environment".to_owned(),
            Err(error) => format!("cannot write in {}: {error}", self.directory.display()),
        };
        Err(Error::failed(failure).without_effect())
    }

    /// Removes what [`claim`](Self::claim) made, if it was ever called. A directory that holds anything else stays.
    pub(crate) fn unclaim(&self) -> Result<(), Error> {
        let fences = self.directory.join(FENCES);
        if !fences.exists() {
            return Ok(());
        }
        self.claim()?;
        match fs::remove_dir_all(fences).and_then(|()| fs::remove_dir(&self.directory)) {
            Err(error) if error.kind() != io::ErrorKind::DirectoryNotEmpty => {
                Err(Error::failed(format!("cannot remove {}: {error}", self.directory.display())))
            }
            _ => Ok(()),
        }
    }
}
