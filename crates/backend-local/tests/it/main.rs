//! The backend through its trait. What a user sees of it is tested with the `reeve` binary.

#![allow(clippy::print_stdout, clippy::unwrap_used)]

use std::process::ExitCode;

#[cfg(target_os = "linux")]
mod lab;
#[cfg(target_os = "linux")]
mod lying;
#[cfg(target_os = "linux")]
mod planning;
#[cfg(target_os = "linux")]
mod running;

#[cfg(not(target_os = "linux"))]
fn main() -> ExitCode {
    ExitCode::SUCCESS
}

#[cfg(target_os = "linux")]
fn main() -> ExitCode {
    if let Some(code) = reeve_backend_local::run_if_supervisor() {
        return code;
    }
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    let filter = arguments.iter().find(|argument| !argument.starts_with('-') && *argument != "terse");
    let chosen = |(name, _): &&lab::Test| !has("--ignored") && filter.is_none_or(|filter| name.contains(filter));
    let mut failures = 0;
    for (name, test) in planning::TESTS.iter().chain(running::TESTS).chain(lying::TESTS).filter(chosen) {
        if has("--list") {
            println!("{name}: test");
        } else {
            let passed = std::panic::catch_unwind(test).is_ok();
            println!("test {name} ... {}", if passed { "ok" } else { "FAILED" });
            failures += u32::from(!passed);
        }
    }
    ExitCode::from(u8::from(failures > 0))
}
