//! A directory's project, with the scenario that its pipelines run in when no other is up.

use std::path::{Path, PathBuf};

use reeve_sdl::{
    Bundle, Parameters,
    pipeline::{ONE_NODE, SCENARIO_FILE},
};
use serde_json::json;

use crate::{
    build::Request,
    cli::Format,
    exit::{Exit, Failure, Outcome},
    source::{self, Source},
    terminal::{Table, style},
};

pub(super) const FOLDER: &str = ".studio";

/// The directory that has the project's folder, or that is it.
pub(super) fn home(dir: &Path) -> &Path {
    let parent = dir.parent().filter(|parent| !parent.as_os_str().is_empty());
    if dir.ends_with(FOLDER) { parent.unwrap_or(Path::new(".")) } else { dir }
}

/// Also gives the path of the scenario's file, which need not exist.
pub(super) fn read(dir: &Path) -> Result<(PathBuf, Source), Failure> {
    if !dir.is_dir() {
        return Err(Failure::new(Exit::Usage, format!("there is no directory {}", dir.display())));
    }
    let (home, file) = (home(dir), home(dir).join(SCENARIO_FILE));
    let unread = |error| source::unread(&file, &error);
    let mut root = if file.exists() {
        reeve_bundle::read_alone(&file).map_err(unread)?
    } else {
        Bundle::new(SCENARIO_FILE, ONE_NODE)
    };
    let side_file = root.side_file_name();
    // A side file that is there replaces this one.
    if !home.join(FOLDER).is_dir() && ["pipelines", "agents", "tools"].iter().any(|folder| home.join(folder).is_dir()) {
        root = root.with_side_file("project = '.'\n");
    }
    let bundle = reeve_bundle::read_around(root, &file).map_err(unread)?;
    if bundle.files().next().is_none() {
        return Err(Failure::new(Exit::Refused, format!("there is no project in {}", dir.display())).with_hint(format!(
            "pipelines are {FOLDER}/pipelines/NAME.pipeline.yaml, or else {side_file} names their project, as with `project = '.'`"
        )));
    }
    let source = Source::new(file.strip_prefix(".").unwrap_or(&file), bundle);
    Ok((file, source))
}

pub(super) fn load(dir: &Path) -> Result<Request, Failure> {
    let (file, source) = read(dir)?;
    Request::of(&file, source, &Parameters::new())
}

pub(super) fn list(dir: &Path, format: Format) -> Outcome {
    let loaded = load(dir)?.loaded;
    let (mut table, mut listed) = (Table::with_headings(["PIPELINE", "STAGES", "DESCRIPTION"]), Vec::new());
    for (name, pipeline) in &loaded.project().pipelines {
        let stages: Vec<_> = pipeline.steps().map(|step| step.name()).collect();
        table.push(
            [name.clone(), stages.len().to_string(), pipeline.description.trim().to_owned()]
                .map(|it| (style::PLAIN, it)),
        );
        listed.push(json!({ "name": name, "description": pipeline.description, "stages": stages }));
    }
    format.list(&json!({ "pipelines": listed }), table, "The project has no pipelines.")?;
    Ok(Exit::Done)
}
