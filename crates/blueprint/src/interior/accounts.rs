//! The users and groups that the scenario places on a node, beside those of its image.

use crate::{Database, Identities, Ownership, Table, User};
use reeve_backend::{Address, Error};
use sha_crypt::{PasswordHasher, PasswordVerifier, ShaCrypt};

use super::{Archive, Credential, Difference, Held, Interior, Memory, Result};

const LOCKED: &str = "!";

/// The entries as they fit this node. A user or group that the image has keeps its number, and a user keeps the home
/// and shell that the scenario does not name. A number that Reeve chose and the image has taken gives way.
fn fit(wanted: &Identities, found: &Database, memory: &Memory) -> Identities {
    let mut fitted = wanted.clone();
    let mut chosen = [Vec::new(), Vec::new()];
    let mut number = |table: &Table, kind: usize, name: &str, preferred: u32| {
        let is_free = |id: &u32| table.row_with_id(*id).is_none() && !chosen[kind].contains(id);
        let id = table.row(name).and_then(|row| row[2].parse().ok()).or_else(|| (preferred..).find(is_free));
        chosen[kind].extend(id);
        id.unwrap_or(preferred)
    };
    for user in &mut fitted.users {
        if !user.authored_id {
            user.uid = number(&found.users, 0, &user.name, user.uid);
        }
        let Some(row) = found.users.row(&user.name).filter(|_| !memory.added[0].contains(&user.name)) else { continue };
        let primary = row[3].parse().ok().and_then(|gid| found.groups.row_with_id(gid));
        if let Some(primary) = primary.filter(|_| user.group == user.name) {
            fitted.groups.retain(|group| group.name != user.name || !group.members.is_empty());
            user.group.clone_from(&primary[0]);
        }
        let usual = [
            (&mut user.gecos, String::new()),
            (&mut user.home, format!("/home/{}", user.name)),
            (&mut user.shell, "/bin/sh".into()),
        ];
        for ((field, usual), images) in usual.into_iter().zip(&row[4..]) {
            if *field == usual {
                field.clone_from(images);
            }
        }
    }
    let mut numbered = std::collections::HashMap::new();
    for group in fitted.groups.iter_mut().filter(|group| !group.authored_id) {
        group.gid =
            *numbered.entry(group.name.clone()).or_insert_with(|| number(&found.groups, 1, &group.name, group.gid));
    }
    fitted
}

fn password(credentials: &[Credential]) -> Option<&[u8]> {
    credentials.iter().find_map(|it| if let Credential::Password(text) = it { Some(text.as_bytes()) } else { None })
}

fn keys(credentials: &[Credential]) -> String {
    let lines =
        credentials.iter().filter_map(|it| if let Credential::PublicKey(line) = it { Some(line) } else { None });
    lines.map(|line| format!("{line}\n")).collect()
}

/// Sets a user's password, or locks the one that Reeve set. One that the node has set itself is left alone.
fn set_password(database: &mut Database, memory: &mut Memory, user: &str, password: Option<&[u8]>) -> Result<()> {
    let (Some(row), earlier) = (database.passwords.row_mut(user), memory.passwords.remove(user)) else { return Ok(()) };
    let Some(password) = password else {
        if earlier.as_ref() == Some(&row[1]) {
            row[1] = LOCKED.into();
        }
        return Ok(());
    };
    if ShaCrypt::default().verify_password(password, row[1].as_str()).is_err() {
        let salt: [u8; 12] = std::array::from_fn(|_| fastrand::u8(..));
        let hash = ShaCrypt::default().hash_password_with_salt(password, &salt);
        row[1] = hash.map_err(|_| Error::failed(format!("cannot hash the password of `{user}`")))?.to_string();
    }
    memory.passwords.insert(user.to_owned(), row[1].clone());
    Ok(())
}

impl Interior<'_> {
    /// Replaces what one resource has entered. The `credentials` are those of its one user.
    pub(super) async fn place_identities(
        &self,
        held: &mut Held,
        resource: &Address,
        wanted: Option<&Identities>,
        credentials: &[Credential],
    ) -> Result<()> {
        if wanted.is_none() && !held.identities.contains_key(resource) {
            return Ok(());
        }
        let (before, mut memory) = (self.0.database().await?, held.clone());
        let mut database = before.clone();
        let mut old = memory.identities.remove(resource).unwrap_or_default();
        memory.identities.extend(wanted.map(|wanted| (resource.clone(), wanted.clone())));
        old.users.retain(|user| memory.added[0].contains(&user.name));
        // A claim with no members keeps a group that is not Reeve's to remove.
        let mut claims = memory.identities.clone();
        let foreign = old.groups.iter().filter(|group| !memory.added[1].contains(&group.name));
        let foreign = foreign.map(|group| crate::Group { members: Vec::new(), ..group.clone() });
        claims.entry(resource.clone()).or_default().groups.extend(foreign);
        database.withdraw(&old, &claims);
        // Only now, so that a user who is renamed finds their number free.
        let fitted = wanted.map(|wanted| fit(wanted, &database, &memory)).unwrap_or_default();
        database.enter(&fitted);
        memory.added[0]
            .extend(fitted.users.iter().map(|it| it.name.clone()).filter(|it| before.users.row(it).is_none()));
        memory.added[1]
            .extend(fitted.groups.iter().map(|it| it.name.clone()).filter(|it| before.groups.row(it).is_none()));

        let mut archive = Archive::default();
        for user in &fitted.users {
            if resource.as_str().starts_with("provision.account.") {
                set_password(&mut database, &mut memory, &user.name, password(credentials))?;
            }
            self.furnish_home(&database, &memory, user, &keys(credentials), &mut archive).await?;
        }
        for table in Vec::from_iter(database.changes(&before)) {
            let ownership = self.0.at(table.path, 0).await?.map(|found| found.seen.ownership);
            archive.file(table.path, table.text().as_bytes(), ownership.unwrap_or(Ownership::root(table.mode)))?;
        }
        // First, so that a user is never there without the note that Reeve added it.
        self.remember(held, |held| *held = memory).await?;
        self.0.unpack(archive).await
    }

    async fn furnish_home(
        &self,
        database: &Database,
        memory: &Memory,
        user: &User,
        keys: &str,
        archive: &mut Archive,
    ) -> Result<()> {
        let (Some(home), Ok(gid)) = (database.home_of(user), database.groups.id(&user.group)) else { return Ok(()) };
        let own = |mode| Ownership { uid: user.uid, gid, mode };
        match self.0.at(home, 0).await? {
            None => archive.directory(home, own(0o755))?,
            Some(found) if found.seen.is_directory && memory.added[0].contains(&user.name) => {
                archive.directory(&found.path, own(found.seen.ownership.mode))?;
            }
            Some(_) => {}
        }
        if !keys.is_empty() {
            archive.directory(&format!("{home}/.ssh"), own(0o700))?;
            archive.file(&format!("{home}/.ssh/authorized_keys"), keys.as_bytes(), own(0o600))?;
        }
        Ok(())
    }

    /// `None` if the resource has entered nothing.
    pub(super) async fn check_identities(
        &self,
        memory: &Memory,
        resource: &Address,
        wanted: &Identities,
        credentials: &[Credential],
    ) -> Result<Option<Difference>> {
        let Some(placed) = memory.identities.get(resource) else { return Ok(None) };
        let found = self.0.database().await?;
        let (fitted, mut mended) = (fit(wanted, &found, memory), found.clone());
        mended.enter(&fitted);
        if placed != wanted || mended != found {
            return Ok(Some(Some("its entries in /etc/passwd, /etc/group or /etc/shadow differ".into())));
        }
        for user in &fitted.users {
            let hash = found.passwords.row(&user.name).map_or("", |row| &row[1]);
            if password(credentials)
                .is_some_and(|password| ShaCrypt::default().verify_password(password, hash).is_err())
            {
                return Ok(Some(Some(format!("`{}` has another password", user.name))));
            }
            let Some(home) = found.home_of(user) else { continue };
            if self.0.at(home, 0).await?.is_none() {
                return Ok(Some(Some(format!("`{}` has no home", user.name))));
            }
            let keys = keys(credentials);
            if !keys.is_empty() && !self.0.text(&format!("{home}/.ssh/authorized_keys")).await?.contains(&keys) {
                return Ok(Some(Some(format!("`{}` lacks a key", user.name))));
            }
        }
        Ok(Some(None))
    }
}
