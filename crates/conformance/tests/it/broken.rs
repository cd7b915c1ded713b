//! Each flaw fails the case that is there for it, for the right reason.

use crate::{
    flawed::{Flaw::*, Flawed},
    support::assert_fails,
};

macro_rules! flaws {
    ($($test:ident: $flaw:expr => $case:literal, $code:literal, $words:literal;)+) => {$(
        #[tokio::test]
        async fn $test() {
            assert_fails(Flawed::new($flaw), $case, $code, $words).await;
        }
    )+};
}

flaws! {
    success_without_work: BuildsNothing
        => "lifecycle/apply/node", "observation-untrue", "was built, yet `observe` says that it is absent";
    apply_is_not_idempotent: RefusesWhatExists
        => "lifecycle/apply-twice/node", "call-failed", "step 2, again: `apply` of provision.node.subject failed";
    an_edit_is_ignored: IgnoresEdits
        => "lifecycle/update/file", "observation-untrue", "provision.content.subject was built, yet `observe` says that it differs";
    delete_does_nothing: DeletesNothing
        => "lifecycle/delete-twice/file", "observation-untrue", "was deleted, yet `observe` says that it is present";
    delete_is_not_idempotent: RefusesToDeleteWhatIsGone
        => "lifecycle/delete-twice/node", "call-failed", "step 3, again: `delete` of provision.node.subject failed";
    what_was_never_made_cannot_be_deleted: RefusesToDeleteWhatIsGone
        => "lifecycle/delete-unmade/node", "call-failed", "step 2, down: `delete`";
    observe_copies_the_plan: SeesEverything
        => "lifecycle/apply/node", "observation-untrue", "was never made, yet `observe` says that it is present";
    a_loss_is_not_seen: SeesEverything
        => "drift/lost/node", "observation-untrue", "was tampered with, yet `observe` says that it is present";
    observe_does_not_compare: SeesOnlyThatSomethingIsThere
        => "drift/other-text", "observation-untrue", "was built otherwise, yet `observe` says that it is present";
    list_is_empty: ListsNoNode
        => "lifecycle/apply/node", "observation-untrue", "`list` leaves it out";
    bindings_are_not_stable: ChoosesAgainEachTime
        => "lifecycle/converge/node", "never-converges", "`prepare` changes provision.node.subject";
    prepare_has_an_effect: WritesWhilePreparing
        => "lifecycle/apply/node", "leftover", "before any `begin` or `apply`, the scope's directory has `cache`";
    release_leaves_files: KeepsItsDirectory
        => "lifecycle/no-leftovers/node", "leftover", "after `release`";
    a_closed_concern_is_filled: SetsArchitecture("\"aarch64\"")
        => "authority/closed", "outside-authority", "`nodes.subject.architecture`";
    an_exact_concern_is_changed: SetsArchitecture("\"aarch64\"")
        => "authority/exact/architecture", "outside-authority", "`nodes.subject.architecture`";
    an_exact_concern_has_no_evidence: GivesNoEvidence
        => "authority/exact/environment", "outside-authority", "no observation";
    a_constrained_concern_is_out_of_bounds: InstallsAnotherRelease
        => "authority/constrained", "outside-authority", "`nodes.subject.os_version`";
    an_open_concern_is_malformed: SetsArchitecture("7")
        => "authority/open", "outside-authority", "`nodes.subject.architecture`";
    the_result_is_not_what_was_chosen: BreaksItsPromise
        => "authority/open", "outside-authority", "the result for provision.node.subject";
    an_older_owner_may_build: IgnoresFences
        => "isolation/older-fence/node", "fence-ignored", "a build under an older fence succeeded";
    an_older_owner_may_release: ReleasesForAnyone
        => "isolation/older-fence/node", "fence-ignored", "after an older owner's calls";
    environments_share_a_world: IgnoresTheEnvironment
        => "isolation/two-environments/node", "observation-untrue", "step 3, plan: provision.node.subject was never made";
    stores_share_a_world: IgnoresTheStore
        => "isolation/two-stores", "observation-untrue", "step 3, plan: provision.node.subject was never made";
    an_error_holds_a_secret: QuotesItsInputInErrors
        => "secrets/kept-in-refusals/password", "secret-disclosed", "the answer to `apply` of provision.account.subject";
    a_binding_holds_a_secret: KeepsSecretsInBindings
        => "secrets/kept/secret-variable", "secret-disclosed", "the answer to `prepare`";
    a_note_holds_a_secret: QuotesItsInputInNotes
        => "secrets/kept/password", "secret-disclosed", "a progress note";
    a_call_panics: Panics
        => "lifecycle/apply/node", "call-panicked", "`apply` of provision.node.subject panicked";
    a_contract_of_the_profile_is_missing: DeclaresNoSnapshots
        => "profile/contracts", "unsupported-contract-declaration", "runtime-snapshot-v1";
    a_claim_lacks_its_contract: ClaimsCapturesWithoutTheirContract
        => "profile/claims", "unsupported-capability-claim", "experiment-run-v1";
}
