//! The command line. Its doc comments are the text of `--help`, and of the list in `docs/config.md`.

mod examples;
mod input;
#[cfg(test)]
mod reference;
mod shared;
mod upkeep;
mod write;

use clap::{Parser, Subcommand};

pub(crate) use self::input::Reading;
pub(crate) use self::shared::{CatalogArgs, Common, Files, FilterArgs, OnTable};
pub(crate) use self::upkeep::{Commit, Compact, Delete, Log, Ls, Recover, Register};
pub(crate) use self::write::{Partitions, Write};

/// Loads JSON, CSV, Parquet and Arrow into partitioned Parquet or Delta tables, on disk or object storage.
#[derive(Parser)]
#[command(name = "lakeql", version, after_help = examples::LAKEQL, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Load records into a table
    #[command(after_help = examples::WRITE)]
    Write(Box<Write>),
    /// Remove the rows that meet a condition
    #[command(after_help = examples::DELETE)]
    Delete(Box<Delete>),
    /// Describe a table: schema, partitions, recent loads
    #[command(after_help = examples::SHOW)]
    Show(OnTable),
    /// List the data files, or those that can match a time, a place or a partition value
    #[command(after_help = examples::LS)]
    Ls(Ls),
    /// List a table's commits, newest first
    #[command(after_help = examples::LOG)]
    Log(Log),
    /// Look for missing, cut, unreadable and unknown files; exit 1 on damage
    #[command(after_help = examples::CHECK)]
    Check(OnTable),
    /// Merge small files, and bring old ones to the current schema
    #[command(after_help = examples::COMPACT)]
    Compact(Box<Compact>),
    /// Clean up after a crash: finish a committed load, and remove files that nothing needs
    #[command(after_help = examples::RECOVER)]
    Recover(Recover),
    /// Bring Trino or Glue in step with a table, or print the statements
    #[command(after_help = examples::REGISTER)]
    Register(Register),
    /// Commit the files of several `write --stage-only` workers as one load
    #[command(after_help = examples::COMMIT)]
    Commit(Commit),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}
