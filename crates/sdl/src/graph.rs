//! Cycles among names.

use std::{collections::HashSet, fmt};

use indexmap::{IndexMap, IndexSet};

/// Names that lead back to the first of them. Shown as "`a` → `b` → `a`".
pub(crate) struct Cycle<'a>(Vec<&'a str>);

impl<'a> Cycle<'a> {
    pub(crate) fn first(&self) -> &'a str {
        self.0[0]
    }

    /// The name that leads back to the first.
    pub(crate) fn last(&self) -> &'a str {
        self.0[self.0.len() - 1]
    }

    /// "a -> b -> a".
    pub(crate) fn plain(&self) -> String {
        format!("{} -> {}", self.0.join(" -> "), self.first())
    }
}

impl fmt::Display for Cycle<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|name| write!(f, "`{name}` → "))?;
        write!(f, "`{}`", self.first())
    }
}

/// The first cycle that these edges form, in linear time and without recursion.
pub(crate) fn cycle<'a>(edges: impl IntoIterator<Item = (&'a str, &'a str)>) -> Option<Cycle<'a>> {
    let mut unwalked = IndexMap::<_, Vec<_>>::new();
    edges.into_iter().for_each(|(from, to)| unwalked.entry(from).or_default().push(to));
    let mut cleared = HashSet::new();
    for start in unwalked.keys().copied().collect::<Vec<_>>() {
        let mut path = IndexSet::from([start]);
        while let Some(last) = path.last() {
            match unwalked.get_mut(last).and_then(Vec::pop) {
                Some(next) if cleared.contains(next) => {}
                Some(next) => {
                    if let (index, false) = path.insert_full(next) {
                        return Some(Cycle(path.into_iter().skip(index).collect()));
                    }
                }
                None => cleared.extend(path.pop()),
            }
        }
    }
    None
}
