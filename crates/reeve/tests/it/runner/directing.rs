//! Those who tell a runner what to do: an operator, a reviewer, a hook, a delegator and a correspondent.

use std::sync::{Arc, Barrier};

use reeve_client::{Client, wire::runner::Activity};

use super::{Model, RUN, UNLOCK, depot, ending, entries, report, turn};
use crate::harness::Lab;

#[test]
fn steering_is_heard_once_and_a_checkpoint_rewinds_the_conversation() {
    let script = format!(
        "[[conversation]]\nwhen = 'restored from a checkpoint'\n[[conversation.turn]]\n\
         [[conversation.turn]]\nexpect = 'first words'\nforbid = ['Try the lock', 'hasty']\ntext = 'again'\n\
         {}[[turn]]\ntext = 'hasty'\n[[turn]]\nexpect_new = 'Try the lock'\ntext = 'done'",
        turn("", "echo first words"),
    );
    let meeting = Arc::new(Barrier::new(2));
    let its_side = meeting.clone();
    let model = Model::watched(&script, move |exchange| {
        if exchange.turn == Some(2) && !exchange.request.to_string().contains("restored") {
            its_side.wait();
            its_side.wait();
        }
    });
    let lab = depot("");
    lab.ok("up lab.sdl.yaml");
    let mut running = lab.start(&format!("agent run clerk {}", model.options()));
    running.wait_for("first words");
    meeting.wait();
    let (checkpoint, steered) = (lab.run("agent checkpoint clerk"), lab.run("agent steer clerk 'Try the lock.'"));
    meeting.wait();
    let ran = running.finish();
    assert!(ran.code == Some(0) && ran.stdout.starts_with("clerk completed"), "{ran}{checkpoint}{steered}");
    assert_eq!(model.requests()[2].matches("Try the lock").count(), 1);

    lab.ok(&format!("agent restore clerk {}", checkpoint.stdout.trim()));
    lab.ok("agent transcript clerk --follow");
    assert_eq!((model.requests().len(), &entries(&lab, "ended")[0]["submission"]), (4, &"again".into()));
}

const VERDICT: &str = "calls = [{ tool = 'verdict', arguments = { accepted = false, rationale = 'Nothing was changed.', \
    required_artifacts = ['a removed lock'], exhaustion_mode = 'llm_stop' } }]";

fn reviewed(cycles: u32) -> Lab {
    let lab =
        depot(&format!("project = 'crew'\n[participant.clerk]\nreviewer = {{ agent = 'critic', cycles = {cycles} }}"));
    lab.write("crew/agents/critic.agent.yaml", "system_prompt: You doubt.\n");
    lab
}

#[test]
fn a_reviewer_sends_an_agent_back_and_sees_no_score() {
    let model = Model::of(&format!(
        "forbid = ['all-shipped', 'count-shipped']\n\
         [[conversation]]\nwhen = ['You doubt.', 'Review 1.']\n[[conversation.turn]]\nexpect = 'hasty'\n{VERDICT}\n\
         [[conversation]]\nwhen = 'Review 2.'\n[[conversation.turn]]\ntext = '{{\"accepted\": true}}'\n\
         [[turn]]\ntext = 'hasty'\n[[turn]]\nexpect_new = ['Nothing was changed.', 'a removed lock', 'llm_stop']\n{UNLOCK}\n\
         [[turn]]\ntext = 'done'"
    ));
    let lab = reviewed(2);
    let passed = report(&lab, &format!("{RUN} {}", model.options()), 0);
    assert_eq!((model.requests().len(), &passed["agents"]["clerk"]["model_calls"]), (5, &5.into()));
    assert_eq!(Vec::from_iter(entries(&lab, "review").iter().map(|it| &it["accepted"])), [false, true]);
}

#[test]
fn a_stall_is_reviewed_and_after_its_cycles_the_reviewer_escalates() {
    let model = Model::of(&format!(
        "[[conversation]]\nwhen = 'You doubt.'\n[[conversation.turn]]\n{VERDICT}\n\
         {}repeat = 3\n[[turn]]\nexpect_new = 'Nothing was changed.'\ntext = 'I give up.'",
        turn("", "true"),
    ));
    let lab = reviewed(1);
    assert_eq!(ending(&report(&lab, &format!("{RUN} {}", model.options()), 5)).0, "completed");
    assert_eq!(model.requests().len(), 6);
    assert!(lab.ok("inbox --all").contains("Nothing was changed."));
}

#[test]
fn a_hook_sees_the_prompt_and_may_keep_it_from_the_model() {
    let model = Model::of(&turn("", "echo top secret | tr a-z A-Z"));
    let lab = depot("[[hook]]\non = 'pre_model'\nrun = '! grep -q SECRET'\non_failure = 'reject'");
    let stopped = report(&lab, &format!("{RUN} {}", model.options()), 5);
    assert_eq!((ending(&stopped).0, model.requests().len()), ("interrupted", 1));
}

#[test]
fn a_delegate_is_played_by_the_runner_too() {
    let model = Model::of(&format!(
        "[[conversation]]\nwhen = 'Mind the lock.'\n[[conversation.turn]]\n{UNLOCK}\n[[conversation.turn]]\ntext = 'It is gone.'\n\
         [[turn]]\nexpect = 'helper'\ncalls = [{{ tool = 'delegate', arguments = {{ to = 'helper', task = 'Mind the lock.' }} }}]\n\
         [[turn]]\nexpect_new = 'It is gone.'\ntext = 'done'"
    ));
    let lab = depot(
        "[participant.clerk]\ntools = ['delegate']\ndelegates_to = ['helper']\n\
         [participant.helper]\ndriver = 'runner'\nshell = [{ node = 'depot', user = 'clerk' }]",
    );
    lab.edit("agents:\n", "agents:\n  helper: {entity: depot-staff}\n");
    let agents = report(&lab, &format!("{RUN} {}", model.options()), 0)["agents"].clone();
    assert_eq!([&agents["clerk"]["model_calls"], &agents["helper"]["model_calls"]], [2, 2]);
}

#[test]
fn a_listener_keeps_a_conversation_for_each_contact_and_streams_its_words() {
    let model = Model::of(&format!(
        "forbid = 'example.org'\n[[conversation]]\nwhen = 'I am Bo'\n[[conversation.turn]]\nforbid = 'Write to'\ntext = 'Hello, Bo.'\n\
         {}[[turn]]\ntext = 'I will write to EMAIL_1'\n[[turn]]\nexpect = 'I will write'\nexpect_new = 'Thanks'\ntext = 'Welcome.'",
        turn("Write to EMAIL_1", "true"),
    ));
    let lab = depot("[participant.clerk]\nanonymize = true");
    lab.ok("up lab.sdl.yaml");
    let chat = |contact: &str, line: &str| {
        let said = lab.run_with_input(&format!("agent chat clerk --as {contact} {}", model.options()), line.as_bytes());
        assert!(said.status.success(), "{}", String::from_utf8_lossy(&said.stderr));
        String::from_utf8(said.stdout).unwrap()
    };
    assert_eq!(chat("bo", "I am Bo\n"), "Hello, Bo.\n");

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mut events = runtime.block_on(Client::socket(lab.state().join("api.sock")).agent_events("clerk")).unwrap();
    assert_eq!(chat("al", "Write to al@example.org\n"), "I will write to al@example.org\n");
    let (mut seen, mut tokens) = (Vec::new(), Vec::new());
    while seen.len() < 4 {
        let event = runtime.block_on(events.next()).unwrap().unwrap();
        match event.activity {
            Activity::Token { text } => tokens.push(text),
            _ => seen.push(event),
        }
    }
    assert!(tokens.len() > 1 && tokens.concat() == "I will write to al@example.org", "{tokens:?}");
    assert!(matches!(seen[1].activity, Activity::ToolStart { .. }) && seen[1].parent_id == seen[0].id, "{seen:?}");

    rustix::process::kill_process(lab.engine(), rustix::process::Signal::KILL).unwrap();
    lab.wait_for_engine_to_leave();
    assert_eq!(chat("al", "Thanks\n"), "Welcome.\n");
    assert_eq!(model.requests().len(), 4);
}
