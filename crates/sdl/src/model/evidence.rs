//! What must be captured during a run, and how it is to be treated.

use reeve_contracts::demand::{self, Basis, DataKind, Decision, Mode, Purpose, Stage};

use super::{prelude::*, profile::is_pointer, runtime::Sensitivity};
use crate::decode::{Cx, Decode, Shape, word};

words! {
    pub enum EvidenceSource {
        ScenarioNativeObservability = "scenario_native_observability", ParticipantAction = "participant_action",
        ParticipantObservation = "participant_observation", ScenarioState = "scenario_state",
        ProcessorBackend = "processor_backend", Apparatus = "apparatus", External = "external", Other = "other",
    }

    pub enum EvidenceChannel {
        PacketCapture = "packet_capture", Log = "log", Trace = "trace", Metric = "metric",
        FileArtifact = "file_artifact", ScreenCapture = "screen_capture", ApiResponse = "api_response",
        DatabaseRecord = "database_record", ParticipantOutput = "participant_output", Other = "other",
    }

    pub enum EvidenceRedaction {
        None = "none", Sensitive = "redact_sensitive", Secrets = "redact_secrets", AggregateOnly = "aggregate_only",
        DerivedOnly = "derived_only", Other = "other",
    }

    pub enum EvidenceIntegrity {
        None = "none", Checksum = "checksum", Signature = "signature", ChainOfCustody = "chain_of_custody",
        Timestamped = "timestamped", Other = "other",
    }

    pub enum EvidenceRetention {
        NotRetained = "not_retained", RunLifetime = "run_lifetime", StudyLifetime = "study_lifetime",
        Archival = "archival", PolicyDefined = "policy_defined", Other = "other",
    }

    pub enum LossDisclosure {
        NotExpected = "not_expected", BestEffort = "best_effort", Required = "required", Other = "other",
    }
}

/// Lets records hold the words that plans use too.
macro_rules! decode_words {
    ($($name:ty),+) => {$(
        impl Decode for $name {
            fn shape() -> Shape {
                const WORDS: [&str; <$name>::ALL.len()] = {
                    let (mut words, mut index) = ([""; <$name>::ALL.len()], 0);
                    while index < words.len() {
                        words[index] = <$name>::ALL[index].as_str();
                        index += 1;
                    }
                    words
                };
                Shape::Words(&WORDS)
            }

            fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
                let words: Vec<_> = Self::ALL.iter().map(|known| known.as_str()).collect();
                Some(Self::ALL[word(&words, tree, cx)?])
            }
        }
    )+};
}

decode_words!(Basis, DataKind, Decision, Mode, Purpose, Stage);

const POINTER: Rule = text(|text| text.len() <= 4096 && is_pointer(text), "be a JSON pointer, such as `/nodes/web`");

record! {
    /// What a run must capture, from where, and how that is to be kept.
    pub struct EvidenceRequirement {
        description?: String,
        /// What the evidence comes from.
        source_refs?: Vec<String> [one_or_many(), non_blank(), unique(), refers_any()],
        source_class?: Option<Var<EvidenceSource>>,
        /// What the evidence is about.
        scope_refs?: Vec<String> [one_or_many(), non_blank(), unique(), refers_any()],
        scope?: String,
        window?: String,
        trigger_ref?: String [refers_any()],
        boundary_ref?: String [refers_any()],
        boundary_kind?: String,
        channel?: Option<Var<EvidenceChannel>>,
        channel_refs?: Vec<String> [one_or_many(), non_blank(), unique(), refers_any()],
        artifact_role?: String,
        media_types?: Vec<String> [one_or_many(), non_blank(), unique()],
        sensitivity: Var<Sensitivity>,
        redaction: Var<EvidenceRedaction>,
        integrity: Var<EvidenceIntegrity>,
        retention: Var<EvidenceRetention>,
        loss_disclosure: Var<LossDisclosure>,
        capture_spec_ref?: String,
        capture_requirement_ref?: String,
        output_contract?: String,
        field_selectors?: Vec<String> [one_or_many(), non_blank(), unique(), POINTER],
        notes?: Vec<String> [one_or_many(), non_blank(), unique()],
        /// Says exactly what to observe, in place of the rules that the other fields imply.
        observation_demand?: Option<Box<ObservationRule>>,
    }
    check = Self::check;

    /// What to observe under one scope. What it leaves out is inherited from wider scopes.
    pub struct ObservationRule {
        rule_id: String [non_empty()],
        scope: String [POINTER],
        purpose: Purpose,
        mode?: Option<Mode>,
        selector?: Option<ObservationSelector>,
        collection?: Option<Decision>,
        retention?: Option<Decision>,
        export?: Option<Decision>,
        basis?: Option<Basis>,
        prohibited_stages?: Vec<Stage> [unique()],
        redaction?: Option<String> [non_empty()],
        integrity?: Option<String> [non_empty()],
        required?: bool,
        authority_ref: String [non_empty()] = "author",
    }
    check = Self::check;

    /// The data that an [`ObservationRule`] is about.
    pub struct ObservationSelector {
        semantic_scope: String [POINTER],
        excluded_scopes?: Vec<String> [items(0, 256), POINTER, unique()],
        component_refs?: Vec<String> [items(0, 256), non_empty(), unique()],
        data_kind: DataKind,
        names: Vec<String> [items(1, 256), non_empty(), unique()],
        window_refs?: Vec<String> [items(0, 256), non_empty(), unique()],
        coverage_profile?: Option<String> [non_empty()],
        max_items?: Option<i64> [min(1), max(1_000_000)],
    }
    check = Self::check;
}

impl EvidenceRequirement {
    fn check(&self, check: &mut Check<'_>) {
        let times = [&self.window, &self.trigger_ref, &self.boundary_ref, &self.boundary_kind];
        let has_channel = self.channel.is_some() || !self.channel_refs.is_empty() || !self.boundary_kind.is_empty();
        for (holds, need) in [
            (!self.source_refs.is_empty() || self.source_class.is_some(), "`source_refs` or `source_class`"),
            (!self.scope_refs.is_empty() || !self.scope.is_empty(), "`scope_refs` or `scope`"),
            (times.iter().any(|time| !time.is_empty()), "`window`, `trigger_ref`, `boundary_ref` or `boundary_kind`"),
            (has_channel, "`channel`, `channel_refs` or `boundary_kind`"),
        ] {
            check.require(holds, "", &format!("an evidence requirement needs {need}"));
        }
        let holds = self.output_contract.is_empty() == self.field_selectors.is_empty();
        check.require(holds, "output_contract", "`output_contract` and `field_selectors` go together");
        let holds = self.capture_spec_ref.is_empty() == self.capture_requirement_ref.is_empty();
        check.require(holds, "capture_spec_ref", "`capture_spec_ref` and `capture_requirement_ref` go together");
    }
}

impl ObservationRule {
    fn check(&self, check: &mut Check<'_>) {
        let decides = self.mode.is_some()
            || self.selector.is_some()
            || self.collection.or(self.retention).or(self.export).is_some()
            || self.basis.is_some()
            || self.redaction.is_some()
            || self.integrity.is_some()
            || !self.prohibited_stages.is_empty();
        check.require(decides, "", "this rule decides nothing");
        let Some(mode @ (Mode::Selected | Mode::Exhaustive)) = self.mode else { return };
        let need = match &self.selector {
            None => "a `selector`",
            Some(selector) if mode == Mode::Exhaustive && selector.coverage_profile.is_none() => {
                "a selector with a `coverage_profile`"
            }
            _ if self.purpose == Purpose::Experimental && (self.redaction.is_none() || self.integrity.is_none()) => {
                "`redaction` and `integrity` in an experiment"
            }
            _ => return,
        };
        check.refuse("mode", format!("`{mode}` needs {need}"));
    }
}

impl ObservationSelector {
    fn check(&self, check: &mut Check<'_>) {
        for (index, excluded) in self.excluded_scopes.iter().enumerate() {
            let holds = *excluded != self.semantic_scope && demand::contains(&self.semantic_scope, excluded);
            check.require(holds, &format!("excluded_scopes/{index}"), "this must be a part of `semantic_scope`");
        }
        let holds = self.coverage_profile.is_some() == self.max_items.is_some();
        check.require(holds, "coverage_profile", "`coverage_profile` and `max_items` go together");
    }
}
