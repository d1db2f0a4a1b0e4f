//! Turns an input's column names into names that every engine can use unquoted.

use std::fmt;
use std::str::FromStr;

use foldhash::{HashMap, HashSet};
use serde::de::value::{Error as ValueError, StrDeserializer};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// How column names are cleaned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ColumnNames {
    /// `Order Date` becomes `order_date`, and `userID` becomes `userid`.
    #[default]
    Lower,
    /// As `Lower`, but `userID` becomes `user_id`.
    Snake,
    /// Nothing changes.
    Preserve,
}

impl FromStr for ColumnNames {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        Self::deserialize(StrDeserializer::new(&text.to_ascii_lowercase()))
    }
}

impl fmt::Display for ColumnNames {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl ColumnNames {
    /// The name that `source` gets where nothing clashes.
    pub fn clean(self, source: &str) -> String {
        self.new_names(&[(0, source)], &[], &mut HashSet::default()).concat()
    }

    /// Equal for two spellings of one name. Digits and symbols count: `2023 Sales` is not
    /// `2024 Sales`, and `Cost $` is not `Cost €`.
    pub(crate) fn spelling_key(self, name: &str) -> String {
        let is_significant = |c: char| !c.is_whitespace() && !"_-.,:;/\\()[]{}'\"?!".contains(c);
        match self {
            Self::Preserve => name.to_lowercase(),
            _ => self.words(name, is_significant),
        }
    }

    /// Names for new columns, each given with its position. The names join `taken`.
    ///
    /// A column that would get a `reserved` name gets `NAME_source` instead.
    pub(crate) fn new_names(
        self,
        sources: &[(usize, &str)],
        reserved: &[String],
        taken: &mut HashSet<String>,
    ) -> Vec<String> {
        let forms: Vec<_> = sources.iter().map(|(_, source)| self.forms(source)).collect();
        let mut claims = HashMap::<&str, usize>::default();
        forms.iter().for_each(|(_, stripped)| *claims.entry(stripped).or_default() += 1);

        let mut names = Vec::with_capacity(sources.len());
        for ((position, _), (full, stripped)) in sources.iter().zip(&forms) {
            let needs_digits =
                stripped.is_empty() || claims[stripped.as_str()] > 1 || taken.contains(stripped);
            names.push(match full {
                _ if full.is_empty() => format!("column_{}", position + 1),
                _ if full != stripped && needs_digits => format!("_{full}"),
                _ => stripped.clone(),
            });
        }

        // Every column that can have the name it wants gets it, before any other is numbered.
        taken.extend(reserved.iter().cloned());
        let is_reserved = |name: &str| reserved.iter().any(|own| own.eq_ignore_ascii_case(name));
        let is_free: Vec<bool> =
            names.iter().map(|name| !is_reserved(name) && taken.insert(name.clone())).collect();
        for (name, _) in names.iter_mut().zip(is_free).filter(|(_, is_free)| !is_free) {
            let suffix = if is_reserved(name) { MOVED_ASIDE } else { "" };
            *name = unique_name(&format!("{name}{suffix}"), taken);
        }
        names
    }

    /// The clean name with its leading digits, and without them.
    fn forms(self, source: &str) -> (String, String) {
        if self == Self::Preserve {
            return (source.to_owned(), source.to_owned());
        }
        let full = self.words(source, |c| c.is_alphanumeric() || is_combining_mark(c));
        let stripped = match full.starts_with(|c: char| c.is_ascii_digit()) {
            true => full.trim_start_matches(|c: char| c.is_ascii_digit() || c == '_'),
            false => &full,
        };
        (full.clone(), stripped.to_owned())
    }

    /// The name in lower case, with one `_` between its words. Leading underscores stay.
    fn words(self, name: &str, is_kept: impl Fn(char) -> bool) -> String {
        let name = name.trim();
        let rest = name.trim_start_matches('_');
        let characters: Vec<char> = rest.nfc().collect();
        let (mut words, mut is_gap) = (String::new(), false);
        for (index, &character) in characters.iter().enumerate() {
            if !is_kept(character) {
                is_gap = true;
                continue;
            }
            is_gap |= self == Self::Snake && starts_camel_word(&characters, index);
            if std::mem::take(&mut is_gap) && !words.is_empty() {
                words.push('_');
            }
            words.extend(character.to_lowercase());
        }
        if words.is_empty() {
            words
        } else {
            name[..name.len() - rest.len()].chars().chain(words.nfc()).collect()
        }
    }
}

/// The suffix of an input column whose own name went to a computed column or a directory key.
pub const MOVED_ASIDE: &str = "_source";

/// The `I` of `userID`, and the `S` of `HTTPStatus`.
fn starts_camel_word(characters: &[char], index: usize) -> bool {
    let Some(before) = index.checked_sub(1).map(|before| characters[before]) else { return false };
    let precedes_lower = characters.get(index + 1).is_some_and(|next| next.is_lowercase());
    characters[index].is_uppercase() && (!before.is_uppercase() || precedes_lower)
}

/// `name`, or the first of `name_2`, `name_3` and so on that is free. It joins `taken`.
pub fn unique_name(name: &str, taken: &mut HashSet<String>) -> String {
    let mut candidate = name.to_owned();
    for number in 2.. {
        if taken.insert(candidate.clone()) {
            break;
        }
        candidate = format!("{name}_{number}");
    }
    candidate
}

#[cfg(test)]
mod tests {
    use super::ColumnNames::{Lower, Snake};
    use super::*;

    fn cleaned(sources: &str, mode: ColumnNames) -> String {
        let sources = Vec::from_iter(sources.split(',').enumerate());
        mode.new_names(&sources, &["year".into()], &mut HashSet::default()).join(",")
    }

    #[test]
    fn lower_keeps_letters_and_leading_underscores() {
        assert_eq!(
            cleaned("Order Date,a.b-c,userID,Cost $,1 Rank,_id,价格,Ko\u{308}ln,,नाम_", Lower),
            "order_date,a_b_c,userid,cost,rank,_id,价格,köln,column_9,नाम"
        );
    }

    #[test]
    fn no_column_is_lost_to_a_clash() {
        assert_eq!(
            cleaned("1960,2023 Sales,2024 Sales,a,A,a_2,Year,year_source", Lower),
            "_1960,_2023_sales,_2024_sales,a,a_3,a_2,year_source_2,year_source"
        );
    }

    #[test]
    fn snake_splits_camel_case() {
        assert_eq!(cleaned("userID,HTTPStatus,sha256Sum", Snake), "user_id,http_status,sha256_sum");
    }
}
