//! The rules that every command keeps.

use std::io;

use crate::harness::{LAB, Lab, Run};

/// The subcommands that a help text lists.
fn subcommands(help: &str) -> Vec<&str> {
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help").collect()
}

#[test]
fn every_help_has_an_example() {
    let lab = Lab::new();
    let (mut pending, mut checked) = (vec![String::new()], 0);
    while let Some(command) = pending.pop() {
        let help = lab.ok(&format!("{command} --help"));
        let examples = help.split_once("\nExamples:\n").map(|(_, examples)| examples).unwrap_or_default();
        assert!(examples.contains(&format!("reeve{command}")), "{help}");
        pending.extend(subcommands(&help).into_iter().map(|name| format!("{command} {name}")));
        checked += 1;
    }
    assert!(checked > 10);
}

#[test]
fn every_command_has_a_manual_page_without_terminal_codes() {
    let (lab, pages) = (Lab::new(), tempfile::TempDir::new().unwrap());
    assert!(lab.command("man").arg(pages.path().join("man1")).status().unwrap().success());
    for name in subcommands(&lab.ok("--help")).into_iter().chain(["token-create"]) {
        let page = std::fs::read_to_string(pages.path().join(format!("man1/reeve-{name}.1"))).unwrap();
        assert!(page.contains("Examples:") && !page.contains('\x1b'), "{page}");
    }
}

#[test]
fn colour_is_for_those_who_want_it() {
    let lab = Lab::with(&LAB.replace("{type: compute}", "{type: compute, resources: {ram: 4096, cpu: 1}}"));
    let coloured = |variables: &[&str]| {
        let mut command = lab.command("plan lab.sdl.yaml --backend sim");
        let run = Run::from(command.envs(variables.iter().map(|name| (name, "1"))).output().unwrap());
        (run.stdout.contains('\x1b'), run.stderr.contains('\x1b'))
    };
    assert_eq!(coloured(&[]), (false, false));
    assert_eq!(coloured(&["CLICOLOR_FORCE"]), (true, true));
    assert_eq!(coloured(&["CLICOLOR_FORCE", "NO_COLOR"]), (false, false));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let lab = Lab::with(LAB);
    for command in ["up lab.sdl.yaml --backend sim", "plan lab.sdl.yaml --format json", "status", "snapshot", "--help"]
    {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let status = lab.command(command).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0), "{command}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_an_error() {
    let lab = Lab::with(LAB);
    let full = std::fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
    let run = Run::from(lab.command("plan lab.sdl.yaml --format json").stdout(full).output().unwrap());
    assert!(run.code == Some(3) && run.stderr.contains("cannot write the output"), "{run}");
}

#[test]
fn a_shell_completes_commands_options_and_their_values() {
    let lab = Lab::new();
    for shell in ["elvish", "fish", "powershell", "zsh"] {
        assert!(lab.ok(&format!("completions {shell}")).contains("drift-interval"), "{shell}");
    }
    assert_eq!(lab.run("completions csh").code, Some(2));
    assert!(!lab.state().exists());
    if !crate::harness::host_has("bash") {
        return;
    }
    let offered = |words: &str| {
        let script = format!(
            r#"eval "$(reeve completions bash)"; COMP_WORDS=(reeve {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _reeve reeve "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD-1]}}"; echo "${{COMPREPLY[*]}}""#
        );
        Run::from(lab.program("bash").args(["-c", &script]).output().unwrap()).stdout
    };
    assert_eq!(offered("roll").trim(), "rollback");
    assert_eq!(offered("up --sta").trim(), "--stand-in --state");
    assert_eq!(offered("token create --role a").trim(), "auditor");
    let commands: Vec<_> = offered("''").split_whitespace().map(str::to_owned).collect();
    let commands: Vec<_> = commands.iter().filter(|word| !word.starts_with('-') && *word != "help").collect();
    assert_eq!(commands, subcommands(&lab.ok("--help")));
}
