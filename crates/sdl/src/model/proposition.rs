use super::{GeneratedValue, prelude::*};

words! {
    pub enum PropositionBasis { DeclaredState = "declared_state", ObservedState = "observed_state" }

    pub enum Quantifier { All = "all", Any = "any", AtLeast = "at_least" }

    pub enum AssertionRole { Precondition = "precondition", Invariant = "invariant", Postcondition = "postcondition" }

    pub enum Polarity { Positive = "positive", Negative = "negative" }

    pub enum BooleanOperator { Equals = "equals", NotEquals = "not_equals" }

    pub enum StringOperator { Equals = "equals", NotEquals = "not_equals", In = "in", NotIn = "not_in" }

    pub enum NumberOperator {
        Equals = "equals",
        NotEquals = "not_equals",
        LessThan = "less_than",
        LessThanOrEqual = "less_than_or_equal",
        GreaterThan = "greater_than",
        GreaterThanOrEqual = "greater_than_or_equal",
    }
}

tagged! {
    /// The test that a [`Proposition`] applies to a property of each subject.
    pub enum Predicate by "kind" {
        Presence(PresencePredicate) = "presence",
        Boolean(BooleanPredicate) = "boolean",
        String(StringPredicate) = "string",
        Number(NumberPredicate) = "number",
    }
}

const PROPERTY: Rule = text(|text| text.len() <= 512 && text.split('.').all(is_identifier), "be names joined by `.`");
const URI: Rule = pattern!(r"https://\S+|urn:[A-Za-z0-9][A-Za-z0-9:._~-]*", "an `https://` address or a `urn:`");
const URI_LENGTH: Rule = length(0, 2048);

record! {
    /// A statement about some subjects, which is true or false.
    pub struct Proposition {
        description: String [non_empty()],
        subjects: Vec<String> [min_items(1), unique(), refers_any()],
        basis: PropositionBasis,
        predicate: Predicate,
        quantifier: Quantifier = Quantifier::All,
        threshold?: Option<i64> [min(1)],
        evidence_requirements?: Vec<String> [unique(), refers(Section::EvidenceRequirements)],
    }
    check = Self::check;

    /// A [`Proposition`], or its negation, that must hold before, during or after something.
    pub struct Assertion {
        description?: String,
        proposition: String [refers(Section::Propositions)],
        role: AssertionRole,
        polarity: Polarity = Polarity::Positive,
    }

    /// Holds if the subject has the property at all.
    pub struct PresencePredicate {
        kind: String,
        property: String [PROPERTY],
        semantic_ref: String [URI, URI_LENGTH],
        operator: String [one_of(&["exists"])] = "exists",
    }

    /// Compares a property with true or false.
    pub struct BooleanPredicate {
        kind: String,
        property: String [PROPERTY],
        semantic_ref: String [URI, URI_LENGTH],
        operator: BooleanOperator = BooleanOperator::Equals,
        expected: bool [before(|tree| demand(matches!(tree.value, Value::Bool(_)), "be true or false, without quotes"))],
    }

    /// Compares a property with a text, a list of texts or a generated value.
    pub struct StringPredicate {
        kind: String,
        property: String [PROPERTY],
        semantic_ref: String [URI, URI_LENGTH],
        operator: StringOperator = StringOperator::Equals,
        /// One text, or a list of them for `in` and `not_in`.
        expected?: Json [min_items(1), unique()],
        expected_from?: Option<GeneratedValue> [omit_blank()],
    }
    check = Self::check;

    /// Compares a property with a number in a stated unit.
    pub struct NumberPredicate {
        kind: String,
        property: String [PROPERTY],
        semantic_ref: String [URI, URI_LENGTH],
        operator: NumberOperator = NumberOperator::Equals,
        expected: Json [before(|tree| demand(tree.number().is_some(), "be a number, without quotes"))],
        unit: String [PROPERTY],
        unit_semantic_ref: String [URI, URI_LENGTH],
    }
}

impl Predicate {
    /// `presence`, `boolean`, `string` or `number`.
    pub fn kind(&self) -> &str {
        match self {
            Self::Presence(PresencePredicate { kind, .. })
            | Self::Boolean(BooleanPredicate { kind, .. })
            | Self::String(StringPredicate { kind, .. })
            | Self::Number(NumberPredicate { kind, .. }) => kind,
        }
    }
}

impl Proposition {
    fn check(&self, check: &mut Check<'_>) {
        let has_evidence = self.basis != PropositionBasis::ObservedState || !self.evidence_requirements.is_empty();
        check.require(has_evidence, "basis", "a proposition about observed state needs `evidence_requirements`");
        check_threshold(self.quantifier == Quantifier::AtLeast, self.threshold, self.subjects.len(), check);
    }
}

impl StringPredicate {
    fn check(&self, check: &mut Check<'_>) {
        if self.expected.is_null() == self.expected_from.is_none() {
            check.refuse("expected", "a string predicate needs either `expected` or `expected_from`");
        } else if matches!(self.operator, StringOperator::In | StringOperator::NotIn) {
            let is_list = self.expected.as_array().is_some_and(|items| items.iter().all(Json::is_string));
            check.require(is_list, "expected", "`in` and `not_in` need a list of texts in `expected`");
        } else {
            check.require(self.expected.is_null() || self.expected.is_string(), "expected", "`expected` must be text");
        }
    }
}

/// A threshold goes with `at_least`, and can be reached.
pub(super) fn check_threshold(is_at_least: bool, threshold: Option<i64>, count: usize, check: &mut Check<'_>) {
    let message = match (is_at_least, threshold) {
        (true, None) => "`at_least` needs a `threshold`".to_owned(),
        (false, Some(_)) => "`threshold` goes only with `at_least`".to_owned(),
        (true, Some(threshold)) if threshold > count as i64 => format!("`threshold` can be at most {count} here"),
        _ => return,
    };
    check.refuse("threshold", message);
}
