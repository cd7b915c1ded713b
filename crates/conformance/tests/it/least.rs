//! The least that a backend can be, as on the SDK's front page.

use std::{fs, io::ErrorKind::NotFound, path::PathBuf};

use reeve_backend::{
    Backend, Change, Error, Holding, Intent, Observed, Offer, Presence, Realized, Scope, Target, async_trait,
};
use reeve_conformance::Suite;

use crate::support::judge;

struct Notes;

fn note(scope: &Scope, intent: &Intent) -> PathBuf {
    scope.directory.join(intent.resource.address.as_str())
}

#[async_trait]
impl Backend for Notes {
    fn target(&self) -> Target {
        Offer::new("notes", "0.1.0", "x-example:notes").build().unwrap()
    }

    async fn apply(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        scope.claim()?;
        fs::write(note(scope, &change.intent), "built").unwrap();
        Ok(Realized::default())
    }

    async fn delete(&self, scope: &Scope, holding: &Holding) -> Result<(), Error> {
        scope.claim()?;
        match fs::remove_file(note(scope, holding.latest())) {
            Err(error) if error.kind() != NotFound => Err(Error::failed(error.to_string())),
            _ => Ok(()),
        }
    }

    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed {
        if note(scope, intent).exists() { Presence::Present(Realized::default()) } else { Presence::Absent }.into()
    }
}

#[tokio::test]
async fn the_required_methods_are_enough_to_conform() {
    judge(Notes, Suite::new()).await.assert_passed();
}

#[tokio::test]
async fn the_default_release_removes_only_the_owners_claim() {
    let parent = tempfile::tempdir().unwrap();
    let [former, owner] = [1, 2].map(|fence| Scope::new("5702e", "lab", fence, parent.path().join("lab")));
    let kept = owner.directory.join("kept");
    owner.claim().unwrap();
    fs::write(&kept, "").unwrap();
    assert!(Notes.release(&former).await.is_err() && former.claim().is_err());
    Notes.release(&owner).await.unwrap();
    fs::remove_file(kept).unwrap();

    owner.claim().unwrap();
    Notes.release(&owner).await.unwrap();
    assert!(!owner.directory.exists());
}
