fn main() {
    // `include_dir!` embeds the folder, and cannot tell Cargo that a file in it has changed.
    println!("cargo::rerun-if-changed=dashboard");
}
