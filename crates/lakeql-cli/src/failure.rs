//! What a failure prints, and its exit status.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use lakeql_pipeline::read::shell_word;
use lakeql_pipeline::{Effect, PipelineError};
use serde_json::{Value, json};

use crate::args::Command;
use crate::{output, remedy};

pub(crate) enum Failure {
    /// Also `--help` and `--version`.
    Arguments(clap::Error),
    Usage(String),
    Pipeline(PipelineError),
    /// A load that has committed, and the command that completes it.
    Unfinished(PipelineError, String),
    /// `check` has printed what is wrong.
    Damage,
    Io(io::Error),
    /// Work that a second signal stopped, before or after its commit.
    Abandoned,
    /// A fault in lakeql itself, before or after a commit.
    Panic(String),
}

pub(crate) fn usage<T>(message: &str) -> Result<T, Failure> {
    Err(Failure::Usage(message.to_owned()))
}

impl Failure {
    /// A file that an argument names cannot be used.
    pub(crate) fn unusable(file: impl Display, why: impl Display) -> Self {
        Self::Usage(format!("{file}: {why}"))
    }

    pub(crate) fn with_next_step(self, command: &Command) -> Self {
        match (self, finishing_command(command)) {
            (Self::Pipeline(error), Some(next)) if is_unfinished(&error) => {
                Self::Unfinished(error, next)
            }
            (other, _) => other,
        }
    }

    pub(crate) fn report(self, wants_json: bool) -> ExitCode {
        let (status, kind, message) = match &self {
            Self::Arguments(error) => {
                _ = error.print();
                if !error.use_stderr() {
                    return ExitCode::SUCCESS;
                }
                (2, "usage", first_paragraph(error))
            }
            Self::Damage => return ExitCode::FAILURE,
            Self::Usage(message) => (2, "config", message.clone()),
            Self::Unfinished(error, next) => {
                (3, error.kind(), format!("{}\n  {next}", with_advice(error)))
            }
            Self::Io(error) => (1, "io", error.to_string()),
            Self::Abandoned => (
                3,
                "outcome_unknown",
                "stopped without waiting for the store, so a commit may have gone through\n  \
                 `lakeql recover` finishes it if so"
                    .to_owned(),
            ),
            Self::Panic(message) => (
                3,
                "internal",
                format!("{message}\n  `lakeql show` lists the loads that committed"),
            ),
            Self::Pipeline(error) => match error.effect() {
                Effect::Misconfigured => (2, error.kind(), with_advice(error)),
                Effect::Committed => (3, error.kind(), with_advice(error)),
                _ => (1, error.kind(), with_advice(error)),
            },
        };
        if !matches!(self, Self::Arguments(_)) {
            output::warn("error", &message);
        }
        if wants_json {
            let mut error = json!({ "kind": kind, "message": message });
            if let Self::Pipeline(PipelineError::PartitionField { error: field, .. }) = &self
                && let (Value::Object(error), Value::Object(details)) = (&mut error, json!(field))
            {
                error.extend(details);
            }
            _ = output::json(&json!({ "error": error }));
        }
        ExitCode::from(status)
    }
}

/// The commits that a stream made before it failed are finished.
fn is_unfinished(error: &PipelineError) -> bool {
    match error {
        PipelineError::PartlyLoaded { cause, .. } => is_unfinished(cause),
        _ => error.effect() == Effect::Committed,
    }
}

fn with_advice(error: &PipelineError) -> String {
    remedy::with_advice(&error.to_string(), &error.remedies())
}

/// What to run if `command` fails after its commit.
fn finishing_command(command: &Command) -> Option<String> {
    let (location, common, catalog) = match command {
        Command::Write(args) => (args.to.as_deref(), &args.common, &args.catalog),
        Command::Commit(args) => (Some(args.location.as_str()), &args.common, &args.catalog),
        Command::Delete(args) => (args.on.location.as_deref(), &args.on.common, &args.catalog),
        Command::Compact(args) => (args.on.location.as_deref(), &args.on.common, &args.catalog),
        _ => return None,
    };
    let config = common.config.as_ref().map(|path| path.display().to_string());
    let mut flags = vec![
        ("source", &common.source),
        ("config", &config),
        ("endpoint", &common.endpoint),
        ("region", &common.region),
    ];
    // Registering also finishes the publishing.
    let verb = if catalog.trino.is_some() || catalog.glue {
        flags.extend([("trino", &catalog.trino), ("table", &catalog.table)]);
        "register"
    } else {
        "recover"
    };
    let mut words = vec![format!("lakeql {verb}")];
    words.extend(location.map(shell_word));
    words.extend(catalog.glue.then(|| "--glue".to_owned()));
    for (flag, value) in flags {
        words.extend(value.as_deref().map(|value| format!("--{flag} {}", shell_word(value))));
    }
    Some(words.join(" "))
}

/// clap's message, without its usage hints.
pub(crate) fn first_paragraph(error: &clap::Error) -> String {
    let text = error.to_string();
    text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").to_owned()
}

impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Self {
        Self::Arguments(error)
    }
}

impl From<PipelineError> for Failure {
    fn from(error: PipelineError) -> Self {
        Self::Pipeline(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
