fn main() {
    // `sqlx::migrate!` embeds the folder, and cannot tell Cargo that a file was added to it.
    println!("cargo::rerun-if-changed=migrations");
}
