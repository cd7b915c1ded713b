//! The lines of `sh` that start a command. An exec has neither a user nor an environment of its own.

use std::fmt::Write;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use reeve_blueprint::{
    Credentials, Launch,
    interior::{ENTER, Memory},
};

use super::{
    Guest, SOURCE,
    shell::{quoted, words},
};
use crate::Result;

/// Whether `sh` can have a variable of this name.
pub(crate) fn is_variable(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
}

impl Guest {
    /// A script that becomes `launch`, in the family `mark` if there is one.
    ///
    /// The variables are set only once the user has changed, and come by a descriptor: no process list shows them.
    pub(super) fn launcher(
        &self,
        memory: &Memory,
        launch: &Launch,
        who: &Credentials,
        mark: Option<u32>,
    ) -> Result<String> {
        let has_source = self.is(SOURCE);
        let mut inner = format!("exec 3<&-; cd {} || exit 126\n", words([launch.directory.as_deref().unwrap_or("/")])?);
        for (name, value) in memory.variables(launch, who, has_source).filter(|(name, _)| is_variable(name)) {
            let _ = writeln!(inner, "export {name}={}", words([value])?);
        }
        let enter = if mark.is_some() { ENTER } else { r#"unset PWD OLDPWD SHLVL; exec "$@""# };
        let _ = writeln!(inner, "set -- {}\n{enter}", words(launch.argv.iter().map(String::as_str))?);

        // An image's own programs need its variables.
        let clean = if has_source { "" } else { "env -i" };
        let mut script = format!(
            r#"set -- {clean} /bin/sh -c 'eval "$(base64 -d <&3 || echo exit 126)"' {}
exec 3<<END
{}
END
"#,
            mark.unwrap_or_default(),
            BASE64_STANDARD.encode(inner),
        );
        if launch.user.is_some() || launch.group.is_some() {
            let Credentials { uid, gid, name, .. } = who;
            let groups = who.groups.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
            // BusyBox has a `setpriv` that cannot change the user, and an `su` that leaves no process behind.
            let _ = write!(
                script,
                r#"if setpriv --reuid "$(id -u)" true 2>/dev/null; then set -- setpriv --reuid {uid} --regid {gid} --groups {groups} "$@"
else set -- su -p -s /bin/sh -c 'exec "$0" "$@"' -- {} "$@"; fi
"#,
                quoted(name),
            );
        }
        Ok(script + r#"exec "$@""#)
    }
}
