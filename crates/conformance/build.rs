fn main() {
    // `include_dir!` embeds the folder, and cannot tell Cargo that a file was added to it.
    println!("cargo::rerun-if-changed=cases");
}
