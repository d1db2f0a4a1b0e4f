//! A longer search by the property tests, which plain `cargo test` runs briefly with one seed.

use std::time::SystemTime;

use crate::{Result, shell, unexpected};

const DEFAULT_CASES: u32 = 2_000;

pub(crate) fn run(args: &[&str]) -> Result {
    let mut seed = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    let mut cases = DEFAULT_CASES;
    let mut package = None;
    for option in args.chunks(2) {
        match option {
            ["--seed", number] => seed = number.parse().map_err(|_| unexpected(number))?,
            ["--cases", number] => cases = number.parse().map_err(|_| unexpected(number))?,
            ["--package" | "-p", name] => package = Some(*name),
            _ => return Err(unexpected(option[0])),
        }
    }
    eprintln!("To repeat this run: cargo xtask proptest --seed {seed} --cases {cases}");
    shell::run(
        shell::cargo_test(package)
            .arg("--tests")
            .env("PROPTEST_RNG_SEED", seed.to_string())
            .env("PROPTEST_CASES", cases.to_string()),
    )
}
