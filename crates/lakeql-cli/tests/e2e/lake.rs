//! A table of its own for each test, and ways to see it that do not go through the command.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use lakeql_pipeline::hive::{StatementExecutor, TrinoClient};
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};
use tokio::runtime::{Builder, Runtime};

/// The name of the bucket and of the container that `cargo xtask e2e` creates.
pub(crate) const BUCKET: &str = "lakeql";

pub(crate) fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run `cargo xtask e2e`"))
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Store {
    Disk,
    S3,
    Azure,
}

/// The stores that Trino can read.
pub(crate) const QUERYABLE: [Store; 2] = [Store::Disk, Store::S3];

pub(crate) struct Lake {
    scratch: TempDir,
    /// The table's prefix in the bucket, and its schema in the catalog.
    pub(crate) id: String,
    pub(crate) location: String,
    /// Where the table's files are on this machine. Azurite has no such place.
    pub(crate) directory: PathBuf,
    /// The table's name in the catalog.
    pub(crate) name: String,
    trino: String,
}

impl Lake {
    /// A table for the catalog that allows everything.
    pub(crate) fn on(store: Store) -> Self {
        Self::in_catalog("hive", store)
    }

    pub(crate) fn in_catalog(catalog: &str, store: Store) -> Self {
        let trino = setting("LAKEQL_E2E_TRINO");
        let scratch = TempDir::with_prefix("lake_").unwrap();
        let id = scratch.path().file_name().unwrap().to_str().unwrap().to_lowercase();
        let on_disk = scratch.path().join("table");
        let (location, directory) = match store {
            Store::Disk => (on_disk.display().to_string(), on_disk),
            Store::Azure => (format!("az://{BUCKET}/{id}"), on_disk),
            Store::S3 => {
                let buckets = PathBuf::from(setting("LAKEQL_E2E_S3_DIR"));
                (format!("s3://{BUCKET}/{id}"), buckets.join(BUCKET).join(&id))
            }
        };
        Self { name: format!("{catalog}.{id}.t"), scratch, id, location, directory, trino }
    }

    /// Puts an input file in the directory that commands run in.
    pub(crate) fn file(&self, extension: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let file = NamedTempFile::with_suffix_in(format!(".{extension}"), &self.scratch).unwrap();
        fs::write(&file, content).unwrap();
        file.keep().unwrap().1
    }

    /// `lakeql` with the words of `line`, where `TABLE` stands for the location and `TRINO` or `GLUE`
    /// for a catalog's flags.
    pub(crate) fn command(&self, line: &str) -> Command {
        let in_glue = format!("{}.t", self.id);
        let words = line.split_whitespace().flat_map(|word| match word {
            "TRINO" => vec!["--trino", &self.trino, "--table", &self.name],
            "GLUE" => vec!["--glue", "--table", &in_glue],
            "TABLE" => vec![&*self.location],
            word => vec![word],
        });
        let mut command = Command::new(env!("CARGO_BIN_EXE_lakeql"));
        command.current_dir(&self.scratch).args(words).arg("--json");
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Value {
        succeeds(self.command(line))
    }

    /// The command that loads `input`. `flags` starts with the strategy.
    pub(crate) fn load_from(&self, input: impl AsRef<OsStr>, flags: &str) -> Command {
        let mut command = self.command(&format!("write --to TABLE --strategy {flags}"));
        command.arg(input);
        command
    }

    /// The command that loads `records`, which are CSV or NDJSON.
    pub(crate) fn load(&self, records: &str, flags: &str) -> Command {
        let is_json = records.is_empty() || records.starts_with('{');
        self.load_from(self.file(if is_json { "ndjson" } else { "csv" }, records), flags)
    }

    pub(crate) fn write(&self, records: &str, flags: &str) -> Value {
        succeeds(self.load(records, flags))
    }

    /// The sorted rows of a statement, in which `{t}` stands for the table's name. A row's values
    /// are joined with `|`.
    pub(crate) fn query(&self, sql: &str) -> Vec<String> {
        static RUNTIME: LazyLock<Runtime> =
            LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
        let (client, sql) =
            (TrinoClient::from_env(&self.trino).unwrap(), sql.replace("{t}", &self.name));
        let rows = RUNTIME.block_on(client.execute(&sql));
        let text = |value: Option<String>| value.unwrap_or_else(|| "NULL".into());
        let rows = rows.unwrap_or_else(|error| panic!("{sql}: {error}")).into_iter();
        sorted(rows.map(|row| Vec::from_iter(row.into_iter().map(text)).join("|")))
    }

    /// The names in this table's schema.
    pub(crate) fn tables(&self) -> Vec<String> {
        self.query(&format!("SHOW TABLES FROM {}", self.name.trim_end_matches(".t")))
    }

    /// The files under a directory of the table, from the disk that holds them.
    pub(crate) fn files(&self, under: &str) -> Vec<String> {
        let top = self.directory.join(under);
        let relative = |path: PathBuf| path.strip_prefix(&top).unwrap().display().to_string();
        sorted(walk(&top).into_iter().map(relative))
    }

    /// The directory of each file under `all.parquet/`.
    pub(crate) fn partitions(&self) -> Vec<String> {
        let parent = |file: &String| file.rsplit_once('/').unwrap_or_default().0.to_owned();
        self.files("all.parquet").iter().map(parent).collect()
    }
}

/// MinIO keeps an object as a directory of its key's name, with an `xl.meta` in it.
fn walk(path: &Path) -> Vec<PathBuf> {
    if path.is_file() || path.join("xl.meta").exists() {
        return vec![path.to_owned()];
    }
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    entries.flat_map(|entry| walk(&entry.path())).collect()
}

/// The sorted lines that a script prints, in the Python that has boto3 and GeoPandas.
#[track_caller]
pub(crate) fn python(script: &str, arguments: &[&str]) -> Vec<String> {
    let mut python = Command::new(setting("LAKEQL_E2E_PYTHON"));
    python.args(["-c", script]).args(arguments).env("AWS_DEFAULT_REGION", setting("AWS_REGION"));
    let output = python.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    sorted(String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned))
}

pub(crate) fn sorted(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

/// The JSON that a command printed, once its exit status is checked.
#[track_caller]
pub(crate) fn exited(output: &Output, status: i32) -> Value {
    assert_eq!(output.status.code(), Some(status), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
pub(crate) fn succeeds(mut command: Command) -> Value {
    exited(&command.output().unwrap(), 0)
}

#[track_caller]
pub(crate) fn fails(mut command: Command, status: i32, says: &[&str]) {
    let report = exited(&command.output().unwrap(), status);
    let message = report["error"]["message"].as_str().unwrap();
    assert!(says.iter().all(|words| message.contains(words)), "{message:?} should say {says:?}");
}

/// Starts all the commands before it waits for any.
pub(crate) fn together(commands: impl IntoIterator<Item = Command>) -> Vec<Output> {
    let running = Vec::from_iter(commands.into_iter().map(|mut each| each.spawn().unwrap()));
    running.into_iter().map(|child| child.wait_with_output().unwrap()).collect()
}

pub(crate) fn all_succeed(commands: impl IntoIterator<Item = Command>) -> Vec<Value> {
    together(commands).iter().map(|output| exited(output, 0)).collect()
}
