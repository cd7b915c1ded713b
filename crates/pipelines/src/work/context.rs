//! What a stage is told.

use reeve_agents::{Job, Shell};
use reeve_engine::Exit;
use reeve_sdl::pipeline::{Include, Stage, yaml_text};
use reeve_wire::pipelines::StageReport;
use serde_json::{Map, Value, json};

use super::{Attempt, Halt, LOOK_TIME};
use crate::machine::Briefing;

const LIST_FILES: &str =
    r#"find . \( -name .git -o -name node_modules \) -prune -o -type f -print | LC_ALL=C sort | head -n 1000"#;

impl Attempt<'_> {
    /// All but its packs.
    pub(super) async fn context(&self, briefing: &Briefing, stage: &Stage) -> Result<Map<String, Value>, Halt> {
        let Briefing { earlier, own, startup, group_feedback, .. } = briefing;
        let (input, includes) = (&self.stand.request.input, |part| stage.context.include.contains(&part));
        let some = |all, last| match (includes(all), includes(last)) {
            (true, _) => Some(&earlier[..]),
            (false, true) => Some(&earlier[earlier.len().saturating_sub(1)..]),
            (false, false) => None,
        };
        let mut context = Map::new();
        let mut put = |key: &str, value: Value| _ = context.insert(key.into(), value);
        if includes(Include::Input) {
            put("additional_context", yaml_text(input).into());
            put("input", input.clone());
        }
        if let Some(stages) = some(Include::AllStageOutputs, Include::PreviousStageOutput) {
            put("previous_outputs", stages.iter().map(|it| (it.name.clone(), it.output.clone())).collect());
        }
        if let Some(stages) = some(Include::AllStageToolResults, Include::PreviousStageToolResults) {
            put("previous_tool_results", self.tool_results(stages).await?);
        }
        if includes(Include::PipelineStartContext) {
            put("startup_context", startup.clone().into());
        }
        if let Some(feedback) = group_feedback.as_ref().filter(|_| includes(Include::GroupFeedback)) {
            put("group_feedback", feedback.clone());
        }
        if includes(Include::StageName) {
            put("stage_name", json!(stage.name));
        }
        if includes(Include::RepoFiles) || includes(Include::RepoStructure) {
            let ran = self.run(&self.stand.request.shell_of(stage), Job::script(LIST_FILES, &[], LOOK_TIME)).await?;
            put("repo_files", ran.stdout.text().lines().map(|path| path.trim_start_matches("./")).collect());
        }
        if !own.attempts.is_empty() {
            let failures =
                own.attempts.iter().zip(1..).map(|(it, number)| json!({ "attempt": number, "problems": it.problems }));
            put("previous_failures", failures.collect());
        }
        Ok(context)
    }

    async fn tool_results(&self, stages: &[StageReport]) -> Result<Value, Halt> {
        let mut results = Map::new();
        for stage in stages {
            let Some(name) = stage.attempts.last().and_then(|attempt| attempt.agent.as_ref()) else { continue };
            let calls = self.calls(name).await?.into_iter();
            let calls =
                calls.map(|it| json!({ "name": it.tool, "arguments": it.arguments, "result": it.answer.shown() }));
            results.insert(stage.name.clone(), calls.collect());
        }
        Ok(results.into())
    }

    /// For a script. The runner reads an agent's.
    pub(super) async fn packs(&self, shell: &Shell, stage: &Stage) -> Result<Value, Halt> {
        let mut packs = Vec::new();
        for name in &stage.context.packs {
            let Some(pack) = self.project().packs.get(name) else { continue };
            let mut sections = Vec::new();
            for file in &pack.files {
                let ran = self.run(shell, Job::script(r#"cat -- "$1""#, &[&file.path], LOOK_TIME)).await?;
                sections.push(
                    json!({ "title": file.path, "content": (ran.exit == Exit::SUCCESS).then(|| ran.stdout.text()) }),
                );
            }
            sections.extend(pack.inline.iter().map(|section| json!(section)));
            packs.push(json!({ "name": name, "sections": sections }));
        }
        Ok(packs.into())
    }
}
