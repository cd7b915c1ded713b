//! The parts of a contract that need a node.

use std::time::Duration;

use reeve_agents::{Job, Shell};
use reeve_engine::Exit;
use reeve_sdl::pipeline::{Contract, Validator};
use serde_json::Value;

use super::{Attempt, Halt, LOOK_TIME};

/// Succeeds if the pattern `$1` matches anything. A shell has no `**`, so `$2` and `$3` stand for that in `find`.
const MATCHES: &str = r#"case $1 in
*'**'*) [ -n "$(find . \( -path "./$2" -o -path "./$3" \) -print | head -n 1)" ] ;;
*) IFS=; for path in $1; do [ -e "$path" ] && exit; done; exit 1 ;;
esac"#;

impl Attempt<'_> {
    pub(super) async fn check_in_node(
        &mut self,
        shell: &Shell,
        contract: &Contract,
        output: &Value,
    ) -> Result<(), Halt> {
        // A validator may count on the schema.
        let validators = if self.outcome.problems.is_empty() { &contract.validators[..] } else { &[] };
        for pattern in &contract.expected_outputs.files {
            let plain = pattern.trim_start_matches("./");
            let job = Job::script(MATCHES, &[plain, &plain.replace("**/", ""), &plain.replace("**", "*")], LOOK_TIME);
            if self.run(shell, job).await?.exit != Exit::SUCCESS {
                self.outcome.problems.push(format!("no file matches `{pattern}`"));
            }
        }
        for (validator, number) in validators.iter().zip(1..) {
            let name =
                if validator.name.is_empty() { format!("validator {number}") } else { format!("`{}`", validator.name) };
            let errors = self.validate(shell, validator, output).await?;
            self.outcome.problems.extend(errors.into_iter().map(|error| format!("{name}: {error}")));
        }
        Ok(())
    }

    /// Anything but a success that says `valid: true` is an error.
    async fn validate(&self, shell: &Shell, validator: &Validator, output: &Value) -> Result<Vec<String>, Halt> {
        let mut job = Job::script(&validator.command, &[], Duration::from_millis(validator.timeout_ms.unsigned_abs()));
        job.stdin = output.to_string().into();
        let ran = self.run(shell, job).await?;
        let said: Value = serde_json::from_slice(&ran.stdout.kept).unwrap_or_default();
        let errors = said["errors"].as_array().into_iter().flatten().take(20);
        let errors: Vec<_> =
            errors.map(|error| error.as_str().map_or_else(|| error.to_string(), str::to_owned)).collect();
        Ok(match said["valid"].as_bool() {
            Some(true) if ran.exit == Exit::SUCCESS => Vec::new(),
            Some(false) if errors.is_empty() => vec!["the output is not valid".into()],
            Some(false) => errors,
            _ => vec![format!("it {} and gave no verdict: {}", ran.exit, ran.stderr.text().trim())],
        })
    }
}
