//! Cargo cannot see which files `include_dir!` embeds.

fn main() {
    for folder in ["examples", "platforms", "templates"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
