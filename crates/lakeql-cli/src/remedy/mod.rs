//! Turns the libraries' remedies into advice that names this command's flags.

pub(crate) mod read;

/// `text`, and then each piece of advice as an alternative.
pub(crate) fn with_advice(text: &str, advice: impl IntoIterator<Item = String>) -> String {
    match advice.into_iter().collect::<Vec<_>>().join(", or ") {
        advice if advice.is_empty() => text.to_owned(),
        advice => format!("{text}; {advice}"),
    }
}
