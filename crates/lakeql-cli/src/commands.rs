//! Each command: settings in, one call of the library, a report out.

use std::io;
use std::time::{Duration, Instant};

use clap::CommandFactory;
use lakeql_pipeline::hive::TableName;
use lakeql_pipeline::{
    CommitOptions, CompactOptions, DeleteOptions, Findings, Input, Recovery, Table, Ticket,
    WriteConfig, WriteReport, Writer, WriterOptions, execute_write_pipeline,
};
use serde_json::json;

use crate::args::{
    Cli, Command, Commit, Compact, Delete, Log, Ls, OnTable, Recover, Register, Write,
};
use crate::config_file::{ConfigFile, read_text};
use crate::failure::{Failure, usage};
use crate::output;
use crate::supervise::{supervised, until_signal};
use crate::{health, settings, show};

pub(crate) async fn run(command: Command, file: ConfigFile) -> Result<(), Failure> {
    dispatch(&command, &file).await.map_err(|failure| failure.with_next_step(&command))
}

async fn dispatch(command: &Command, file: &ConfigFile) -> Result<(), Failure> {
    match command {
        Command::Write(args) => write(args, file).await,
        Command::Delete(args) => delete(args, file).await,
        Command::Show(args) => show(args, file).await,
        Command::Ls(args) => ls(args, file).await,
        Command::Log(args) => log(args, file).await,
        Command::Check(args) => check(args, file).await,
        Command::Compact(args) => compact(args, file).await,
        Command::Recover(args) => recover(args, file).await,
        Command::Register(args) => register(args, file).await,
        Command::Commit(args) => commit(args, file).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "lakeql", &mut script);
            Ok(output::raw(|out| out.write_all(&script))?)
        }
    }
}

async fn open(on: &OnTable, file: &ConfigFile) -> Result<Table, Failure> {
    settings::table(on.location.as_deref(), &on.common, file).await
}

async fn write(args: &Write, file: &ConfigFile) -> Result<(), Failure> {
    let start = Instant::now();
    let table = settings::table(args.to.as_deref(), &args.common, file).await?;
    let config = settings::write_config(args, file, &table).await?;
    let control = config.control.clone();
    let inputs = crate::expansion::without_bookkeeping(&args.inputs);
    let input = Input::locations_with(inputs, settings::storage(&args.common, file));
    if let Some(age) = args.commit_every {
        return follow(input, &table, config, age, args.common.json).await;
    }
    if args.stage_only {
        let ticket = supervised(&control, table.stage(input, config)).await??;
        return Ok(output::lines([ticket.to_string()])?);
    }
    let report = supervised(&control, execute_write_pipeline(input, &table, config)).await??;
    output::report(&report, args.common.json, start.elapsed());
    Ok(())
}

async fn follow(
    input: Input,
    table: &Table,
    mut config: WriteConfig,
    age: Duration,
    as_json: bool,
) -> Result<(), Failure> {
    // A bookmark says that the whole stream is loaded, so it goes with the last commit.
    let bookmarks = std::mem::take(&mut config.bookmarks).into_iter();
    let input = bookmarks.fold(input, |input, (name, value)| input.with_bookmark(name, value));
    let options = WriterOptions::commit_every(age)
        .on_commit(move |commit| output::report(&commit.report, as_json, commit.elapsed));
    let work = async |stop| Writer::open(table, config, options).await?.follow(input, stop).await;
    until_signal(work).await??;
    Ok(())
}

async fn delete(args: &Delete, file: &ConfigFile) -> Result<(), Failure> {
    let (start, mut options) = (Instant::now(), DeleteOptions::default());
    options.files = settings::file_options(&args.files);
    options.dry_run = args.dry_run;
    options.catalog = settings::catalog(&args.catalog, &args.on.common, file).await?;
    let (table, control) = (open(&args.on, file).await?, options.control.clone());
    let report = supervised(&control, table.delete(args.rows.clone(), options)).await??;
    output::deletion(&report, args.on.common.json, start.elapsed());
    Ok(())
}

async fn commit(args: &Commit, file: &ConfigFile) -> Result<(), Failure> {
    let start = Instant::now();
    let table = settings::table(Some(&args.location), &args.common, file).await?;
    let mut tickets = Vec::new();
    for place in &args.tickets {
        tickets.extend(read_tickets(place)?);
    }
    let mut options = CommitOptions::default();
    options.load_id = args.load_id.clone();
    options.allow_empty = args.allow_empty;
    options.widen = args.widen;
    options.catalog = settings::catalog(&args.catalog, &args.common, file).await?;
    let report = supervised(&options.control.clone(), table.commit(&tickets, options)).await??;
    output::report(&report, args.common.json, start.elapsed());
    Ok(())
}

fn read_tickets(place: &str) -> Result<Vec<Ticket>, Failure> {
    let text = match place {
        "-" => io::read_to_string(io::stdin()),
        _ if place.starts_with('{') => Ok(place.to_owned()),
        _ => read_text(place.as_ref()),
    };
    let text = text.map_err(|error| Failure::unusable(place, error))?;
    // A worker that failed leaves an empty file, and its share would be missing from the load.
    if text.trim().is_empty() {
        let why = "it holds no ticket; did its `lakeql write --stage-only` fail?";
        return Err(Failure::unusable(place, why));
    }
    text.lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.parse().map_err(|error| Failure::unusable(place, error)))
        .collect()
}

async fn show(args: &OnTable, file: &ConfigFile) -> Result<(), Failure> {
    let mut infos = Vec::new();
    for part in open(args, file).await?.parts().await? {
        infos.push(part.describe().await?);
    }
    if args.common.json {
        // Those of the table itself, or of the one feed that is shown.
        let bookmarks = infos.first().map(|info| &info.bookmarks);
        return Ok(output::json(&json!({ "tables": infos, "bookmarks": bookmarks }))?);
    }
    Ok(output::lines(infos.iter().flat_map(show::describe))?)
}

async fn log(args: &Log, file: &ConfigFile) -> Result<(), Failure> {
    let commits = open(&args.on, file).await?.log(args.limit).await?;
    Ok(output::list(
        args.on.common.json,
        "commits",
        &commits,
        commits.iter().map(show::commit_line),
    )?)
}

async fn check(args: &OnTable, file: &ConfigFile) -> Result<(), Failure> {
    let mut total = Findings::default();
    for part in open(args, file).await?.parts().await? {
        total = total.and(part.check().await?);
    }
    if args.common.json {
        output::json(&total)?;
    } else {
        output::lines(health::findings(&total))?;
    }
    if total.is_damaged() { Err(Failure::Damage) } else { Ok(()) }
}

async fn ls(args: &Ls, file: &ConfigFile) -> Result<(), Failure> {
    let (table, mut files) = (open(&args.on, file).await?, Vec::new());
    for part in table.parts().await? {
        files.extend(part.files(&settings::filter(&args.filter, &part).await?).await?);
    }
    let url = table.storage().url();
    let root = args.on.location.as_deref().or(file.location.as_deref()).unwrap_or(&url);
    let root = root.trim_end_matches('/');
    let lines = files.iter().map(|path| format!("{root}/{path}"));
    Ok(output::list(args.on.common.json, "files", &files, lines)?)
}

async fn compact(args: &Compact, file: &ConfigFile) -> Result<(), Failure> {
    let (start, mut total) = (Instant::now(), WriteReport::default());
    let mut options = CompactOptions::default();
    options.column_types = args.types.clone();
    options.files = settings::file_options(&args.files);
    options.dry_run = args.dry_run;
    options.catalog = settings::catalog(&args.catalog, &args.on.common, file).await?;
    let table = open(&args.on, file).await?;
    // Feeds take no new types, and must not fail the command after the table has changed.
    for part in if args.types.is_empty() { table.parts().await? } else { vec![table] } {
        options.filter = settings::filter(&args.filter, &part).await?;
        total = total.and(supervised(&options.control, part.compact(options.clone())).await??);
    }
    output::report(&total, args.on.common.json, start.elapsed());
    Ok(())
}

async fn recover(args: &Recover, file: &ConfigFile) -> Result<(), Failure> {
    let mut total = Recovery::default();
    for part in open(&args.on, file).await?.parts().await? {
        total = total.and(part.recover(args.older_than).await?);
    }
    if args.on.common.json {
        return Ok(output::json(&total)?);
    }
    Ok(output::lines(health::recovery(&total))?)
}

async fn register(args: &Register, file: &ConfigFile) -> Result<(), Failure> {
    let table = open(&args.on, file).await?;
    let (key, lines) = if let Some(engine) = args.print {
        let name = printed_name(&table, args)?;
        let statements = table.registration_statements(&name, engine.into()).await?;
        ("statements", statements.iter().map(|statement| format!("{statement};")).collect())
    } else if let Some(catalog) = settings::catalog(&args.catalog, &args.on.common, file).await? {
        ("tables_registered", table.register(&catalog).await?)
    } else {
        return usage("give --table with --trino URL or --glue, or give --print");
    };
    Ok(output::list(args.on.common.json, key, &lines, lines.iter().cloned())?)
}

/// Without `--table`, the name is the feed's or the directory's, in `hive.default`.
fn printed_name(table: &Table, args: &Register) -> Result<TableName, Failure> {
    let url = table.storage().url();
    let own = args.on.common.source.as_deref().or(url.rsplit('/').next()).unwrap_or_default();
    let own = own.replace(|character: char| !character.is_alphanumeric(), "_");
    let name = match &args.catalog.table {
        Some(name) => name.parse(),
        None => TableName::new("hive", "default", &own),
    };
    name.map_err(|error| Failure::Usage(error.to_string()))
}
