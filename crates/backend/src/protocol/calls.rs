//! Every call: its name, whether it has an effect, its parameters and its answer.

use std::collections::BTreeMap;

use reeve_contracts::{
    Address, Json,
    plan::{EvaluationPlan, OrchestrationPlan},
};
use serde::{Deserialize, Serialize};

use super::{Call, Chunk, Done, Outcome, Output};
use crate::{
    Change, Command, EpisodeMove, Exit, Holding, Intent, Observed, Prepared, Realized, Report, Reports, Scope, Wanted,
    WholePlan,
};

macro_rules! calls {
    (@effect reads) => { false };
    (@effect changes) => { true };
    ($($effect:ident $name:literal $call:ident { $($field:ident: $type:ty),* } -> $answer:ty;)*) => {
        $(
            #[derive(Serialize, Deserialize)]
            pub struct $call { $(pub $field: $type),* }

            impl Call for $call {
                const NAME: &'static str = $name;
                const HAS_EFFECT: bool = calls!(@effect $effect);
                type Answer = $answer;
            }

            /// Parameters may hold secrets.
            impl std::fmt::Debug for $call {
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    f.write_str($name)
                }
            }
        )*

        pub const NAMES: &[&str] = &[$($name),*];
    };
}

calls! {
    reads "hello" Hello { protocol: u32, options: BTreeMap<String, String> } -> Json;

    reads "prepare" Prepare {
        scope: Scope, wanted: Vec<Wanted>, held: BTreeMap<Address, Holding>, observed: BTreeMap<Address, Observed>,
        options: BTreeMap<String, String>
    } -> Prepared;
    changes "begin" Begin { scope: Scope, shared: Json } -> Done;
    changes "apply" Apply { scope: Scope, change: Change } -> Realized;
    changes "start" Start { scope: Scope, change: Change } -> Realized;
    changes "delete" Delete { scope: Scope, holding: Holding } -> Done;
    reads "observe" Observe { scope: Scope, intents: Vec<Intent> } -> Vec<Observed>;
    reads "list" List { scope: Scope } -> Vec<Address>;
    changes "discard" Discard { scope: Scope, address: Address } -> Done;
    changes "release" Release { scope: Scope } -> Done;

    changes "apply_plan" ApplyPlan { scope: Scope, whole: WholePlan } -> BTreeMap<Address, Outcome>;
    changes "orchestrate" Orchestrate { scope: Scope, plan: OrchestrationPlan } -> Reports;
    reads "orchestration_reports" OrchestrationReports { scope: Scope, addresses: Vec<Address> } -> Reports;
    changes "evaluate" Evaluate { scope: Scope, plan: EvaluationPlan } -> Reports;
    reads "evaluation_reports" EvaluationReports { scope: Scope, addresses: Vec<Address> } -> Reports;
    changes "episode" Episode { scope: Scope, participant: Address, request: EpisodeMove, before: Option<Report> } -> Report;

    // These three open something, which the rest name by the id of the call that opened it. The engine asks for each
    // piece, so a slow reader holds up no other call and fills no buffer.
    changes "exec" Exec { scope: Scope, node: String, command: Command } -> Done;
    reads "logs" Logs { scope: Scope, node: Option<String> } -> Done;
    reads "watch" Watch { scope: Scope } -> Done;
    reads "read" Read { of: u64, output: Output } -> Chunk;
    changes "write" Write { of: u64, data: Chunk } -> Done;
    changes "wait" Wait { of: u64 } -> Exit;
    reads "next" Next { of: u64 } -> Vec<Json>;
}
