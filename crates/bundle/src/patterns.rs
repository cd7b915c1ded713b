//! Docker's patterns for paths, as `.dockerignore` and `COPY` have them.

use regex_lite::Regex;

/// The last one that matches a path, or a directory above it, decides. One that begins with `!` says no.
#[derive(Default)]
pub(crate) struct Patterns(Vec<Pattern>);

struct Pattern {
    is_exception: bool,
    whole: Regex,
    /// Each part of its path, up to a `**`.
    steps: Vec<Regex>,
    has_any_depth: bool,
}

impl Patterns {
    /// Fails with the number of a line that is no pattern.
    pub(crate) fn of_ignore_file(text: &str) -> Result<Self, usize> {
        let lines = text.trim_start_matches('\u{feff}').lines().zip(1..).filter(|(line, _)| !line.starts_with('#'));
        let lines = lines.map(|(line, number)| (line.trim(), number)).filter(|(line, _)| !["", "."].contains(line));
        let pattern = |line: &str| match line.strip_prefix('!') {
            Some(exception) => Pattern::new(exception.trim(), true),
            None => Pattern::new(line, false),
        };
        lines.map(|(line, number)| pattern(line).ok_or(number)).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn any_of(patterns: &[String]) -> Option<Self> {
        patterns.iter().map(|pattern| Pattern::new(pattern, false)).collect::<Option<_>>().map(Self)
    }

    pub(crate) fn matches(&self, path: &str) -> bool {
        self.0.iter().rfind(|pattern| pattern.whole.is_match(path)).is_some_and(|pattern| !pattern.is_exception)
    }

    /// Whether anything in a directory could get another answer than the directory does.
    pub(crate) fn may_differ_in(&self, directory: &str) -> bool {
        let matches = self.matches(directory);
        self.0.iter().any(|pattern| pattern.is_exception == matches && pattern.reaches_into(directory))
    }
}

impl Pattern {
    fn new(text: &str, is_exception: bool) -> Option<Self> {
        let mut parts = Vec::new();
        for part in text.split('/').filter(|part| !["", "."].contains(part)) {
            if part == ".." {
                parts.pop();
            } else {
                parts.push(part);
            }
        }
        let whole = if parts.is_empty() { ".*".into() } else { translate(&parts.join("/")) };
        let steps = parts.iter().take_while(|part| !part.contains("**"));
        Some(Self {
            is_exception,
            whole: Regex::new(&format!("(?s)^{whole}(/.*)?$")).ok()?,
            steps: steps.map(|part| Regex::new(&format!("^{}$", translate(part))).ok()).collect::<Option<_>>()?,
            has_any_depth: text.contains("**"),
        })
    }

    fn reaches_into(&self, directory: &str) -> bool {
        let leads_there = self.steps.iter().zip(directory.split('/')).all(|(step, name)| step.is_match(name));
        leads_there && (self.has_any_depth || self.steps.len() > directory.split('/').count())
    }
}

fn translate(pattern: &str) -> String {
    let (mut regex, mut letters, mut is_in_class) = (String::new(), pattern.chars().peekable(), false);
    while let Some(letter) = letters.next() {
        match letter {
            '*' if !is_in_class && letters.next_if_eq(&'*').is_some() => {
                regex.push_str(if letters.next_if_eq(&'/').is_some() { "(.*/)?" } else { ".*" });
            }
            '*' if !is_in_class => regex.push_str("[^/]*"),
            '?' if !is_in_class => regex.push_str("[^/]"),
            '[' if !is_in_class => {
                regex.push(letter);
                is_in_class = true;
            }
            ']' | '^' | '-' if is_in_class => {
                regex.push(letter);
                is_in_class = letter != ']';
            }
            '\\' => regex.push_str(&regex_lite::escape(&letters.next().unwrap_or(letter).to_string())),
            _ => regex.push_str(&regex_lite::escape(&letter.to_string())),
        }
    }
    regex
}
