//! Checks what each crate must not depend on, directly or through others.

use crate::{Result, shell};

const DEFAULT_FEATURES: &[&str] = &[];
const ALL_FEATURES: &[&str] = &["--all-features"];

/// Crates whose job is I/O, or reading the host's clock settings.
const IO: &[&str] = &["tokio", "mio", "object_store", "reqwest", "tempfile"];
const CLOCK: &[&str] = &["iana-time-zone", "chrono/now", "chrono/clock"];
const TERMINAL: &[&str] = &["clap*", "anyhow", "indicatif", "console"];

const UNDER_THE_PIPELINE: &[&str] = &[
    "lakeql-expr",
    "lakeql-hive",
    "lakeql-parquet",
    "lakeql-partition",
    "lakeql-read",
    "lakeql-storage",
    "lakeql-table",
];

struct Rule {
    package: &'static str,
    features: &'static [&'static str],
    /// The only crates of this workspace that it may use.
    layers: &'static [&'static str],
    /// Names of crates, prefixes that end in `*`, or `crate/feature`.
    banned: &'static [&'static [&'static str]],
}

const RULES: &[Rule] = &[
    Rule {
        package: "lakeql-partition",
        features: DEFAULT_FEATURES,
        layers: &[],
        banned: &[&["arrow*"], CLOCK],
    },
    Rule {
        package: "lakeql-partition",
        features: ALL_FEATURES,
        layers: &[],
        banned: &[&["parquet"], IO, TERMINAL],
    },
    Rule {
        package: "lakeql-storage",
        features: DEFAULT_FEATURES,
        layers: &[],
        banned: &[&["reqwest", "aws-*"]],
    },
    Rule {
        package: "lakeql-storage",
        features: ALL_FEATURES,
        layers: &[],
        banned: &[&["arrow*", "parquet"], TERMINAL],
    },
    Rule {
        package: "lakeql-hive",
        features: ALL_FEATURES,
        layers: &["lakeql-partition"],
        banned: &[&["object_store", "parquet"], TERMINAL],
    },
    Rule {
        package: "lakeql-expr",
        features: ALL_FEATURES,
        layers: &["lakeql-partition"],
        banned: &[IO, TERMINAL],
    },
    Rule {
        package: "lakeql-read",
        features: ALL_FEATURES,
        layers: &["lakeql-partition"],
        banned: &[&["object_store"], TERMINAL],
    },
    Rule {
        package: "lakeql-parquet",
        features: ALL_FEATURES,
        layers: &["lakeql-partition"],
        banned: &[&["tokio", "object_store"], TERMINAL],
    },
    Rule {
        package: "lakeql-table",
        features: ALL_FEATURES,
        layers: &["lakeql-partition", "lakeql-storage"],
        banned: &[&["sqlparser"], TERMINAL],
    },
    Rule {
        package: "lakeql-pipeline",
        features: ALL_FEATURES,
        layers: UNDER_THE_PIPELINE,
        banned: &[TERMINAL, &["serde_json/preserve_order"]],
    },
    Rule {
        package: "lakeql-pipeline",
        features: DEFAULT_FEATURES,
        layers: UNDER_THE_PIPELINE,
        banned: &[&["lakeql-table/delta", "bzip2", "lzma-rust2", "zip", "reqwest", "rustls"]],
    },
    Rule {
        package: "lakeql-pipeline",
        features: &["--no-default-features", "--features=azure,delta,gcs,s3,trino"],
        layers: UNDER_THE_PIPELINE,
        banned: &[&["rustls/ring", "rustls/aws_lc_rs"]],
    },
];

pub(crate) fn run() -> Result {
    let mut problems = Vec::new();
    for rule in RULES {
        // One package at a time, so that features are those that a downstream crate would get.
        let mut tree = shell::cargo(&["tree", "--package", rule.package]);
        tree.args(["--edges=normal", "--prefix=none", "--format={p}|{f}|"]).args(rule.features);
        problems.extend(rule.violations(&shell::read(&mut tree)?));
    }
    problems.sort();
    problems.dedup();
    shell::report(&problems)?;
    eprintln!("Every crate keeps to its layer.");
    Ok(())
}

impl Rule {
    fn violations(&self, tree: &str) -> Vec<String> {
        let used = tree.lines().flat_map(|line| {
            let name = line.split(' ').next().unwrap_or(line);
            let features = line.rsplit('|').nth(1).unwrap_or("").split(',');
            features.map(move |feature| format!("{name}/{feature}")).chain([name.to_owned()])
        });
        let forbidden = used.filter(|name| self.forbids(name));
        forbidden.map(|name| format!("{} must not depend on {name}", self.package)).collect()
    }

    fn forbids(&self, name: &str) -> bool {
        let is_crate = !name.contains('/');
        if is_crate && name.starts_with("lakeql-") {
            return name != self.package && !self.layers.contains(&name);
        }
        self.banned.concat().iter().any(|pattern| match pattern.strip_suffix('*') {
            Some(prefix) => is_crate && name.starts_with(prefix),
            None => name == *pattern,
        })
    }
}

#[test]
fn finds_banned_crates_features_and_layers() {
    let tree = "lakeql-partition v0.1.0 (/a)||\nchrono v0.4.0|now,std|\nserde v1.0.0|std|\n\
                arrow-array v60.0.0|chrono-tz| (*)\nlakeql-hive v0.1.0 (/b)||";
    let expected = ["chrono/now", "arrow-array", "lakeql-hive"];
    let expected = expected.map(|name| format!("lakeql-partition must not depend on {name}"));
    assert_eq!(RULES[0].violations(tree), expected);
}
