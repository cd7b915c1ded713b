//! Which files of its context a Dockerfile reads. An edit to any other must not have the image built again.

/// The sources of each `COPY` and `ADD`, as patterns. `None` if they cannot be told without building.
pub(crate) fn sources(dockerfile: &str) -> Option<Vec<String>> {
    let lines = dockerfile.trim_start_matches('\u{feff}').lines().map(str::trim);
    let (comments, lines): (Vec<_>, Vec<_>) = lines.filter(|it| !it.is_empty()).partition(|it| it.starts_with('#'));
    // The directive changes what continues a line.
    if comments.iter().any(|comment| comment.to_lowercase().replace(' ', "").starts_with("#escape=")) {
        return None;
    }
    let mut sources = Vec::new();
    for instruction in lines.join("\n").replace("\\\n", " ").lines() {
        let (verb, mut rest) = first_word(instruction);
        if !["copy", "add"].contains(&verb.to_lowercase().as_str()) {
            continue;
        }
        let mut is_from_stage = false;
        while rest.starts_with("--") {
            is_from_stage |= rest.starts_with("--from=");
            rest = first_word(rest).1;
        }
        let words = serde_json::from_str(rest);
        let mut words: Vec<String> = words.unwrap_or_else(|_| rest.split_whitespace().map(Into::into).collect());
        words.pop();
        sources.extend(words.into_iter().filter(|word| !is_from_stage && !word.contains("://")));
    }
    Some(sources).filter(|sources| !sources.iter().any(|source| source.contains(['$', '"', '\'', '\\'])))
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}
