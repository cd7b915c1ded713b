//! A report for a person: a line for each case, then what the verdict rests on.

use std::fmt;

use super::{Case, Corpus, Outcome, Report};

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = match self.outcome {
            Outcome::Passed => "ok",
            Outcome::Failed => "FAIL",
            Outcome::Skipped => "skip",
            Outcome::Unsupported => "????",
        };
        write!(f, "{word:<4}  {}", self.id())?;
        self.reason().iter().try_for_each(|reason| write!(f, ": {reason}"))?;
        let about = self.about.as_ref().filter(|_| self.outcome == Outcome::Failed);
        about.map_or(Ok(()), |about| write!(f, "\n      Rule: {about}"))
    }
}

impl fmt::Display for Corpus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version = self.version.as_deref().unwrap_or("of an unknown version");
        write!(f, "{} {version} ({:.19})", self.name, self.digest.to_string())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cases.iter().try_for_each(|case| writeln!(f, "{case}"))?;
        write!(f, "{}", self.summary())
    }
}

impl Report {
    /// What follows the cases in the text, for a caller that has shown each as it ended.
    pub fn summary(&self) -> impl fmt::Display {
        fmt::from_fn(|f| self.write_summary(f))
    }

    fn write_summary(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for diagnostic in &self.diagnostics {
            writeln!(f, "{}[{}]: {}", diagnostic.severity, diagnostic.code, diagnostic.message)?;
        }
        writeln!(f)?;
        self.subject.iter().try_for_each(|subject| writeln!(f, "Subject      {subject}"))?;
        writeln!(f, "Profile      {}", self.profile)?;
        self.corpora.iter().try_for_each(|corpus| writeln!(f, "Corpus       {corpus}"))?;
        self.not_covered().iter().try_for_each(|what| writeln!(f, "Not covered  {what}"))?;
        let [passed, failed, skipped, unsupported] =
            [Outcome::Passed, Outcome::Failed, Outcome::Skipped, Outcome::Unsupported]
                .map(|outcome| self.count(outcome));
        write!(f, "Verdict      {}: {passed} passed, {failed} failed, {skipped} skipped", self.verdict())?;
        if unsupported > 0 {
            write!(f, ", {unsupported} not judged")?;
        }
        Ok(())
    }
}
