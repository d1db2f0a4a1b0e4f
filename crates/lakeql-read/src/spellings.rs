//! A header's `Order ID` is a JSON Schema's `order_id`.

use foldhash::HashMap;

/// A JSON Schema's names, by their [`words`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Spellings(HashMap<String, String>);

impl Spellings {
    pub(crate) fn declaring(mut names: Vec<String>) -> Self {
        Self(distinct(&mut names).map(|name| (words(name), name.clone())).collect())
    }

    /// Spells one file's names as the schema does, unless the file tells two of them apart by their
    /// spelling.
    pub(crate) fn respell(&self, names: &mut [String]) {
        if self.0.is_empty() {
            return;
        }
        for name in distinct(names) {
            if let Some(declared) = self.0.get(&words(name)) {
                name.clone_from(declared);
            }
        }
    }
}

fn words(name: &str) -> String {
    name.to_lowercase().replace([' ', '-'], "_")
}

/// The names that share their words with no other.
fn distinct(names: &mut [String]) -> impl Iterator<Item = &mut String> {
    let mut uses = HashMap::<String, usize>::default();
    names.iter().for_each(|name| *uses.entry(words(name)).or_default() += 1);
    names.iter_mut().filter(move |name| uses[&words(name)] == 1)
}
