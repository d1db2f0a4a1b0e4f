use super::function::Function;
use super::registry::SECTIONS;
use super::signature::is_word;

/// The reference for expressions, in Markdown, with every function and operator.
pub fn function_reference() -> String {
    let mut page = include_str!("reference.md").to_owned();
    for (heading, functions) in SECTIONS {
        page += &format!("\n## {heading}\n\n| Usage | Result | Meaning |\n|---|---|---|\n");
        page.extend(functions.iter().map(row));
    }
    page
}

fn row(function: &Function) -> String {
    let signature = function.signature();
    let synonyms = signature.names().skip(1).filter(|name| is_word(name));
    let usage = signature.usage();
    let is_shown = |name: &&str| usage.split(' ').any(|word| word.eq_ignore_ascii_case(name));
    let synonyms: Vec<_> =
        synonyms.filter(|name| !is_shown(name)).map(|name| format!("`{name}`")).collect();
    let also =
        if synonyms.is_empty() { String::new() } else { format!(" Also {}.", synonyms.join(", ")) };
    let cells = [
        format!("`{usage}`"),
        signature.result().to_owned(),
        format!("{}{also}", function.summary()),
    ];
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}
