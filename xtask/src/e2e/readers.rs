//! Installs the Parquet readers that `xtask/readers` lists, each list in an environment of its own.

use std::path::PathBuf;

use super::install;
use crate::{Result, shell};

/// The variables that tell the tests where the interpreters are, and Spark where Java is.
pub(super) fn variables() -> Result<[(&'static str, PathBuf); 3]> {
    let interpreter = |name: &str| {
        let requirements = shell::workspace().join(format!("xtask/readers/{name}.txt"));
        shell::python(&format!("lakeql-e2e/readers/{name}"), &requirements)
    };
    let (java, _) = install::trino()?;
    let java_home = java.canonicalize()?.ancestors().nth(2).ok_or("Java has no home")?.to_owned();
    Ok([
        ("LAKEQL_E2E_DEPLOYED_READERS", interpreter("deployed")?),
        ("LAKEQL_E2E_CURRENT_READERS", interpreter("current")?),
        ("JAVA_HOME", java_home),
    ])
}
