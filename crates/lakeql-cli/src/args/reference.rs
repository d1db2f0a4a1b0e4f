//! Generates the list of flags in `docs/config.md` from the definitions behind `--help`.

use std::fmt::Write;
use std::{env, fs};

use clap::{Arg, Command, CommandFactory};

use super::Cli;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/config.md");
const REFRESH: &str = "UPDATE_DOCS=1 cargo test --workspace --bin lakeql";
/// The generated part of the page starts with this heading, and runs to the end.
const HEADING: &str = "## Commands and flags\n";

#[test]
fn the_manual_lists_the_flags_of_the_command() {
    let page = fs::read_to_string(PAGE).unwrap();
    let (prose, _) = page.split_once(HEADING).unwrap();
    let current = format!("{prose}{HEADING}{}", reference());
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, current).unwrap();
    } else {
        assert!(page == current, "docs/config.md is stale; run {REFRESH}");
    }
}

fn reference() -> String {
    let mut text = format!(
        "\n<!-- Generated from the flags' help. Do not edit below; refresh with: {REFRESH} -->\n"
    );
    let mut cli = Cli::command().disable_help_subcommand(true).disable_help_flag(true);
    cli.build();
    let mut listed_groups = Vec::new();
    for command in cli.get_subcommands() {
        let (name, about) = (command.get_name(), command.get_about().unwrap());
        writeln!(text, "\n### lakeql {name}\n\n{about}.").unwrap();
        let mut shared = Vec::new();
        for (heading, arguments) in groups(command) {
            let table = table(&arguments);
            match heading {
                None => text += &table,
                Some(heading) if listed_groups.contains(&table) => {
                    shared.push(format!("[{heading}](#{})", anchor(heading)));
                }
                Some(heading) => {
                    write!(text, "\n#### {heading}\n{table}").unwrap();
                    listed_groups.push(table);
                }
            }
        }
        if !shared.is_empty() {
            writeln!(text, "\nIt also takes these groups of flags: {}.", shared.join(", "))
                .unwrap();
        }
    }
    text
}

/// A command's arguments by heading, in the order of `--help`.
fn groups(command: &Command) -> Vec<(Option<&str>, Vec<&Arg>)> {
    let mut groups = vec![(None, Vec::new())];
    for argument in command.get_arguments().filter(|argument| !argument.is_hide_set()) {
        let heading = argument.get_help_heading();
        match groups.iter_mut().find(|(known, _)| *known == heading) {
            Some((_, arguments)) => arguments.push(argument),
            None => groups.push((heading, vec![argument])),
        }
    }
    groups.retain(|(_, arguments)| !arguments.is_empty());
    groups
}

fn table(arguments: &[&Arg]) -> String {
    let row = |argument: &&Arg| {
        let (usage, meaning) = (argument.to_string().replace(['<', '>'], ""), meaning(argument));
        format!("| `{}` | {} |\n", usage.replace('|', "\\|"), meaning.replace('|', "\\|"))
    };
    format!("\n| Argument | Meaning |\n|---|---|\n{}", String::from_iter(arguments.iter().map(row)))
}

fn meaning(argument: &Arg) -> String {
    let help = argument.get_long_help().or(argument.get_help()).unwrap().to_string();
    let mut text = help.replace("\n\n", ". ").replace(".. ", ". ");
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values();
        let names = Vec::from_iter(values.iter().map(|value| value.get_name()));
        if !names.is_empty() && names != ["true", "false"] {
            write!(text, " [one of: {}]", names.join(", ")).unwrap();
        }
        for default in argument.get_default_values() {
            write!(text, " [default: {}]", default.display()).unwrap();
        }
    }
    Vec::from_iter(text.split_whitespace().map(as_markdown)).join(" ")
}

/// Marks a word as code if it is a flag, or has characters that Markdown would take for markup.
fn as_markdown(word: &str) -> String {
    let bare = word.trim_end_matches([',', '.', ';', ':', ']']);
    let is_code = bare.starts_with("--") || bare.contains(['_', '\\', '*', '<']);
    if is_code && !word.contains('`') {
        format!("`{bare}`{}", &word[bare.len()..])
    } else {
        word.to_owned()
    }
}

/// The anchor that GitHub gives to a heading.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-")
}
