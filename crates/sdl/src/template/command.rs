//! What the next word of a command is for, and so whether a value may stand there.

/// Why a value may not stand somewhere. It completes a sentence that begins with the placeholder.
pub(super) type Why = &'static str;

const NAMES_A_PROGRAM: Why = "would choose the program that runs; write the program's name in the template";
const IS_A_SCRIPT: Why =
    "is in a script that another shell reads; pass it after the script: `sh -c '… \"$1\"' sh {{x}}`";
const IS_EVALUATED: Why = "is given to a command that reads its arguments as shell code";
pub(super) const IS_ARITHMETIC: Why =
    "is in arithmetic, where a shell evaluates what it is given; use `expr` or `test`";

const SHELLS: &[&str] = &["ash", "bash", "csh", "dash", "fish", "ksh", "mksh", "sh", "tcsh", "zsh"];
/// After these, a command begins.
const KEYWORDS: &[&str] = &["!", "{", "do", "elif", "else", "if", "then", "until", "while"];

/// A program that runs the rest of its arguments: its name, its options that take a value, and its own operands.
const WRAPPERS: &[(&str, &str, u8)] = &[
    ("builtin", "", 0),
    ("busybox", "", 0),
    ("chroot", "", 1),
    ("command", "", 0),
    ("doas", "Cu", 0),
    ("env", "Cu", 0),
    ("exec", "a", 0),
    ("flock", "Ew", 1),
    ("ionice", "cn", 0),
    ("nice", "n", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("ssh", "BbcDEeFIiJLlmOopRSWw", 1),
    ("stdbuf", "eio", 0),
    ("sudo", "CDghpRrTtUu", 0),
    ("time", "fo", 0),
    ("timeout", "ks", 1),
    ("xargs", "adEILnPs", 0),
];

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum Role {
    #[default]
    Program,
    /// Among a wrapper's options and operands.
    Wrapped {
        wrapper: usize,
        operands: u8,
        is_value: bool,
    },
    /// After a shell's name, which `runs` unless it was only some program's argument.
    ShellOption {
        runs: bool,
        has_script: bool,
        is_value: bool,
    },
    /// After `su` and its like, for which only what follows `-c` is a script.
    BeforeScript,
    /// What `ssh` gives to the far shell.
    Remote,
    Argument,
    /// An argument of a shell that reads its script from standard input.
    ScriptArgument,
    Refused(Why),
    CaseSubject,
    CaseIn,
    Pattern,
}

/// How many words a value may become.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Room {
    Any,
    /// With more or fewer, a later word would change its role.
    One,
}

impl Role {
    pub(super) fn room(self, is_assignment: bool) -> Result<Room, Why> {
        match self {
            Self::Program | Self::Wrapped { .. } | Self::Argument if is_assignment => Ok(Room::One),
            Self::Program | Self::Wrapped { operands: 0, is_value: false, .. } => Err(NAMES_A_PROGRAM),
            Self::ShellOption { has_script: true, .. } | Self::Remote => Err(IS_A_SCRIPT),
            Self::ShellOption { runs: true, .. } => Err(NAMES_A_PROGRAM),
            Self::Refused(why) => Err(why),
            Self::Wrapped { .. } | Self::BeforeScript | Self::CaseSubject | Self::CaseIn | Self::Pattern => {
                Ok(Room::One)
            }
            Self::ShellOption { .. } | Self::Argument | Self::ScriptArgument => Ok(Room::Any),
        }
    }

    /// Whether a command that ends here runs its standard input.
    pub(super) fn runs_input(self) -> bool {
        matches!(self, Self::ShellOption { runs: true, has_script: false, .. } | Self::ScriptArgument | Self::Remote)
    }

    /// The role of the word after `word`, of which only what follows the last `/` is given.
    pub(super) fn after(self, word: &str, is_assignment: bool) -> Self {
        let letters = word.strip_prefix('-').filter(|letters| !letters.starts_with('-')).unwrap_or_default();
        match self {
            Self::Program | Self::Wrapped { is_value: false, .. } if is_assignment => self,
            Self::Program => Self::after_program(word),
            Self::Wrapped { wrapper, operands, is_value } => {
                let (name, valued, _) = WRAPPERS[wrapper];
                let stay = |operands, is_value| Self::Wrapped { wrapper, operands, is_value };
                match operands {
                    _ if is_value => stay(operands, false),
                    _ if [("env", "S"), ("flock", "c")].contains(&(name, letters)) => Self::Refused(IS_A_SCRIPT),
                    _ if name == "command" && ["v", "V"].contains(&letters) => Self::Argument,
                    _ if word.starts_with('-') => {
                        stay(operands, letters.find(|c| valued.contains(c)).is_some_and(|at| at + 1 == letters.len()))
                    }
                    0 => Self::after_program(word),
                    1 if name == "ssh" => Self::Remote,
                    _ => stay(operands - 1, false),
                }
            }
            Self::ShellOption { runs, has_script, is_value } => match word {
                _ if runs && !has_script && letters.contains('s') && !letters.contains('c') => Self::ScriptArgument,
                _ if is_value || word.starts_with(['-', '+']) => Self::ShellOption {
                    runs,
                    has_script: has_script || letters.contains('c'),
                    is_value: !is_value && !word.starts_with("--") && word.ends_with(['o', 'O']),
                },
                _ => Self::Argument,
            },
            Self::BeforeScript if letters.ends_with('c') || word.starts_with("--command") => Self::Refused(IS_A_SCRIPT),
            Self::Remote => Self::Refused(IS_A_SCRIPT),
            Self::Argument if ["-exec", "-execdir"].contains(&word) => Self::Program,
            Self::Argument if is_shell(word) => Self::ShellOption { runs: false, has_script: false, is_value: false },
            Self::CaseSubject => Self::CaseIn,
            Self::CaseIn => Self::Pattern,
            Self::Pattern if word == "esac" => Self::Argument,
            _ => self,
        }
    }

    fn after_program(word: &str) -> Self {
        let name = word.trim_start_matches('/');
        if let Some(wrapper) = WRAPPERS.iter().position(|(wrapper, ..)| *wrapper == name) {
            return Self::Wrapped { wrapper, operands: WRAPPERS[wrapper].2, is_value: false };
        }
        match name {
            _ if KEYWORDS.contains(&word) => Self::Program,
            _ if is_shell(word) || word == "." || word == "source" => {
                Self::ShellOption { runs: true, has_script: false, is_value: false }
            }
            "alias" | "eval" | "trap" | "watch" => Self::Refused(IS_EVALUATED),
            "[[" | "let" => Self::Refused(IS_ARITHMETIC),
            "runuser" | "script" | "sg" | "su" => Self::BeforeScript,
            "case" => Self::CaseSubject,
            _ => Self::Argument,
        }
    }
}

fn is_shell(word: &str) -> bool {
    SHELLS.contains(&word.trim_start_matches('/'))
}
