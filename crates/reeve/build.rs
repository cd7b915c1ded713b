//! Packs the binary's relocations. Unpacked they are megabytes, which each command and each node's process reads.

use std::{env, process::Command};

/// The first glibc that can load such a binary.
const NEEDED: (u32, u32) = (2, 36);

fn hosts_glibc() -> Option<(u32, u32)> {
    let said = String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout).ok()?;
    let mut numbers = said.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("HOST") == env::var("TARGET") && hosts_glibc() >= Some(NEEDED) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}
