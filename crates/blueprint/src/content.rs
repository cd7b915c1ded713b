//! Content: the files and directories that its text, its generated value or its source makes.

use reeve_backend::{
    Blob, Inputs, SourceFile, SourceFiles,
    model::{self, ContentType},
};

use crate::{Content, Shortfalls};

/// Nothing, for content that is not built. The planner discloses a dataset.
pub(crate) fn of(authored: model::Content, inputs: &Inputs, shortfalls: &mut Shortfalls<'_>) -> Option<Vec<Content>> {
    if authored.service_materialization.is_some() {
        shortfalls.disclose("service_materialization", "nothing is loaded into a service");
    }
    if authored.r#type == ContentType::Dataset {
        return None;
    }
    if !authored.items.is_empty() {
        shortfalls.disclose("items", "items have names and no bytes");
    }
    if let Some(source) = authored.source.as_ref().filter(|_| inputs.source.is_none()) {
        shortfalls.disclose("source", format!("the scenario's folder has nothing named {:?}", source.name));
    }
    if authored.r#type == ContentType::File {
        return file(authored, inputs, shortfalls).map(|file| vec![file]);
    }
    directory(&authored, inputs.source.as_ref(), shortfalls)
}

fn file(authored: model::Content, inputs: &Inputs, shortfalls: &mut Shortfalls<'_>) -> Option<Content> {
    let (path, sensitive) = (shortfalls.path("path", &authored.path)?, authored.sensitive == true);
    if path == "/" {
        shortfalls.refuse("path", "the node's root cannot be a file");
        return None;
    }
    if inputs.source.is_some() && (authored.text.is_some() || authored.text_from.is_some()) {
        shortfalls.disclose("source", "the file holds its text, and not its source");
    }
    if let Some(value) = &authored.text_from {
        let Some(output) = inputs.value_of(value) else {
            shortfalls.disclose("text_from", format!("`{}` is not generated, so the file is left out", value.output));
            return None;
        };
        let content = Content::new(path, sensitive, Some(output.text.clone().into()));
        return Some(Content { secrets: [content.secrets, output.secrets.clone()].concat(), ..content });
    }
    let (Some(source), None) = (&authored.source, &authored.text) else {
        return Some(Content::new(path, sensitive, Some(authored.text.unwrap_or_default().into())));
    };
    let copied = inputs.source.as_ref()?.get("").map(|file| Content::copy(path, sensitive, file));
    if copied.is_none() {
        shortfalls.refuse("source", format!("{:?} is a directory, which takes `type: directory`", source.name));
    }
    copied
}

fn directory(
    authored: &model::Content,
    files: Option<&SourceFiles>,
    shortfalls: &mut Shortfalls<'_>,
) -> Option<Vec<Content>> {
    if authored.text.is_some() {
        shortfalls.disclose("text", "a directory holds no text");
    }
    let (top, sensitive) = (shortfalls.path("destination", &authored.destination)?, authored.sensitive == true);
    let own_name = authored.source.as_ref().and_then(|source| source.name.rsplit('/').next()).unwrap_or_default();
    let mut contents = vec![Content::new(top.clone(), sensitive, None)];
    for (below, file) in files.into_iter().flatten() {
        let path = shortfalls.path("source", &format!("{top}/{}", if below.is_empty() { own_name } else { below }));
        contents.extend(path.map(|path| Content::copy(path, sensitive, file)));
    }
    Some(contents)
}

impl Content {
    fn new(path: String, sensitive: bool, bytes: Option<Blob>) -> Self {
        let text = bytes.as_deref().filter(|_| sensitive).and_then(|bytes| str::from_utf8(bytes).ok());
        // Masking a line as short as `}` would hide nothing, and garble everything.
        let lines = text.unwrap_or_default().lines().map(str::trim).filter(|line| line.len() >= 4);
        Self { path, sensitive, executable: false, secrets: lines.map(str::to_owned).collect(), bytes }
    }

    fn copy(path: String, sensitive: bool, file: &SourceFile) -> Self {
        Self { executable: file.executable, ..Self::new(path, sensitive, file.bytes.clone()) }
    }
}
