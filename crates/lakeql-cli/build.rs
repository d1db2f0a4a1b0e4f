//! Links the command at a fixed address on Linux.
//!
//! Its time zone and cloud tables hold over 100,000 pointers, and relocating them takes a fifth
//! of a small load's time. The stack, the heap and shared libraries are still placed at random.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_static = std::env::var("CARGO_CFG_TARGET_FEATURE")
        .is_ok_and(|features| features.contains("crt-static"));
    if std::env::var("TARGET").is_ok_and(|target| target == "x86_64-unknown-linux-gnu")
        && !is_static
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
