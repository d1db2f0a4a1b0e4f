//! Finds a struct's members by name.
//!
//! Headers that differ only in case name one column. It takes the spelling of a JSON key if there is
//! one, and otherwise the last in byte order, so that the order of the files does not count.

use foldhash::HashMap;

use super::{Member, Shape, Spelling};
use crate::types::TypeOrigin;

impl Shape {
    /// The index of the member of each name. Those that are new are added.
    pub(crate) fn places<'a>(
        &mut self,
        names: impl IntoIterator<Item = &'a str>,
        chunk: u64,
    ) -> Vec<usize> {
        let mut index = HashMap::default();
        let place = |(hint, name)| {
            self.find(name, hint, &mut index)
                .unwrap_or_else(|| self.add(name, Spelling::Exact, chunk))
        };
        names.into_iter().enumerate().map(place).collect()
    }

    /// As [`places`](Self::places), for the names of one header or one batch of objects.
    pub(crate) fn places_by_spelling<'a>(
        &mut self,
        names: impl IntoIterator<Item = (&'a str, Spelling)>,
        chunk: u64,
    ) -> Vec<usize> {
        let mut names: Vec<_> = names.into_iter().collect();
        let mut index = HashMap::default();
        let mut places: Vec<Option<usize>> = names
            .iter()
            .enumerate()
            .map(|(hint, (name, _))| self.find(name, hint, &mut index))
            .collect();
        if places.contains(&None) {
            tell_twins_apart(&mut names);
        }
        for ((_, spelling), place) in names.iter().zip(&places) {
            if let (Spelling::Exact, Some(place)) = (spelling, place) {
                self.members[*place].spelling = Spelling::Exact;
            }
        }
        let mut unclaimed = None;
        for (at, &(name, spelling)) in names.iter().enumerate() {
            if places[at].is_none() {
                let unclaimed = unclaimed.get_or_insert_with(|| self.unclaimed_by_case(&places));
                let joined = self.join(name, spelling, unclaimed);
                places[at] = Some(joined.unwrap_or_else(|| self.add(name, spelling, chunk)));
            }
        }
        places.into_iter().flatten().collect()
    }

    /// Names nearly always come in the members' order, so `index` is filled only on a miss.
    fn find(&self, name: &str, hint: usize, index: &mut HashMap<String, usize>) -> Option<usize> {
        if self.members.get(hint).is_some_and(|member| member.name == name) {
            return Some(hint);
        }
        let indexed = index.len();
        index.extend(
            self.members[indexed..].iter().map(|member| member.name.clone()).zip(indexed..),
        );
        index.get(name).copied()
    }

    fn add(&mut self, name: &str, spelling: Spelling, chunk: u64) -> usize {
        let place = self.members.len();
        // The stated decimal mark holds for every column.
        let mut shape = Self::default();
        shape.hints.stated_mark = self.hints.stated_mark;
        self.members.push(Member { name: name.to_owned(), rank: (chunk, place), spelling, shape });
        place
    }

    /// The members that are not among `claimed`, by their lower case.
    fn unclaimed_by_case(&self, claimed: &[Option<usize>]) -> HashMap<String, Vec<usize>> {
        let mut is_claimed = vec![false; self.members.len()];
        claimed.iter().flatten().for_each(|&place| is_claimed[place] = true);
        let mut by_case = HashMap::<_, Vec<_>>::default();
        for (place, member) in
            self.members.iter().enumerate().filter(|(place, _)| !is_claimed[*place])
        {
            by_case.entry(member.name.to_lowercase()).or_default().push(place);
        }
        by_case
    }

    /// The member that `name` is another spelling of, respelled if need be.
    fn join(
        &mut self,
        name: &str,
        spelling: Spelling,
        unclaimed: &mut HashMap<String, Vec<usize>>,
    ) -> Option<usize> {
        let may_join =
            |member: &Member| spelling == Spelling::AnyCase || member.spelling == Spelling::AnyCase;
        let places = unclaimed.remove(&name.to_lowercase())?.into_iter();
        let place = places
            .filter(|&place| may_join(&self.members[place]))
            .max_by_key(|&place| &self.members[place].name)?;
        let member = &mut self.members[place];
        let is_preferred = *name > *member.name && member.shape.origin() != TypeOrigin::Table;
        if member.spelling == Spelling::AnyCase && (spelling == Spelling::Exact || is_preferred) {
            (member.name, member.spelling) = (name.to_owned(), spelling);
        }
        Some(place)
    }
}

/// Makes the case count in names that differ in nothing else.
fn tell_twins_apart(names: &mut [(&str, Spelling)]) {
    let mut uses = HashMap::<String, usize>::default();
    names.iter().for_each(|(name, _)| *uses.entry(name.to_lowercase()).or_default() += 1);
    for (_, spelling) in names.iter_mut().filter(|(name, _)| uses[&name.to_lowercase()] > 1) {
        *spelling = Spelling::Exact;
    }
}
