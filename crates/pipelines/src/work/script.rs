//! A stage that a script does.

use std::time::Duration;

use reeve_agents::Job;
use reeve_engine::Exit;
use reeve_sdl::pipeline::{Runtime, Stage};
use serde_json::Value;

use super::{Attempt, Halt, succeeded, unfit_output};
use crate::{check_size, machine::Briefing};

/// Runs the file `$2` with the program `$1`. With a `$3`, it first writes the file, in a directory of its own.
/// A shell script that has a first line of `#!` gets the interpreter that it names.
const RUN: &str = r##"program=$1 file=$2
if [ $# = 3 ]; then
    folder=$(mktemp -d) || exit
    trap 'rm -rf "$folder"' EXIT
    file=$folder/${2##*/}
    printf %s "$3" >"$file" || exit
fi
case $file in /*) ;; *) file=./$file ;; esac
[ -f "$file" ] || { echo "there is no $2 in the project's folder or in the workspace" >&2; exit 127; }
if [ "$program" = sh ] && IFS= read -r first <"$file"; then
    case $first in "#!"*) program=${first#??} ;; esac
fi
$program "$file""##;

impl Attempt<'_> {
    pub(super) async fn script(&self, briefing: &Briefing, stage: &Stage, path: &str) -> Result<Value, Halt> {
        let shell = self.stand.request.shell_of(stage);
        let mut context = self.context(briefing, stage).await?;
        if !stage.context.packs.is_empty() {
            context.insert("context_packs".into(), self.packs(&shell, stage).await?);
        }
        let program = match (stage.runtime, path.rsplit('.').next()) {
            (Some(Runtime::Python), _) | (None, Some("py")) => "python3",
            (Some(Runtime::Node), _) | (None, Some("js" | "mjs" | "cjs")) => "node",
            _ => "sh",
        };
        let carried = self.project().scripts.get(path.trim_start_matches("./")).map(String::as_str);
        let words: Vec<_> = [program, path].into_iter().chain(carried).collect();
        let mut job = Job::script(RUN, &words, Duration::from_millis(stage.timeout_ms.unsigned_abs()));
        (job.stdin, job.env) =
            (Value::from(context).to_string().into(), vec![("REEVE_ATTEMPT".into(), self.number.to_string())]);
        let ran = self.run(&shell, job).await?;
        let subject = match ran.exit {
            Exit::TimedOut => format!("the script, whose `timeout_ms` is {},", stage.timeout_ms),
            _ => "the script".into(),
        };
        let ran = succeeded(&subject, ran)?;
        if ran.stdout.bytes == 0 {
            return Err(Halt::Missed("the script printed nothing, and must print its output as JSON".into()));
        }
        check_size(ran.stdout.bytes.try_into().unwrap_or(usize::MAX)).map_err(unfit_output)?;
        serde_json::from_slice(&ran.stdout.kept)
            .map_err(|why| Halt::Missed(format!("what the script printed is not JSON: {why}")))
    }
}
