//! Lists, as every dialect writes them.

pub(super) fn comma_separated(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

pub(super) fn one_per_line(items: impl IntoIterator<Item = String>) -> String {
    format!("(\n  {}\n)", items.into_iter().collect::<Vec<_>>().join(",\n  "))
}
