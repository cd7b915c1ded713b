use reeve_contracts::transformation::Refusal;

use super::{
    Done, Refused,
    subject::{Subject, edited, local_name},
};
use crate::tree::{Tree, Value};

pub(super) fn remove(source: &Subject, address: &str) -> Result<Done, Refused> {
    let declaration = source.find(address)?;
    let name = local_name(declaration);
    let offers = source.offers(declaration);
    let offers = offers.iter().filter(|offer| offer.text() == Some(name));
    let starts: Vec<_> = offers.map(|offer| offer.span.start).chain([declaration.span.start]).collect();
    let bundle = edited(&source.bundle, [declaration.span.file].into(), &|_, tree| drop_at(tree, &starts))?;
    let target = Subject::admit(bundle)?;
    // An alias, or a second import, can make one entry of a file into several declarations.
    let is_inside =
        |other: &str| other.strip_prefix(address).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    if let Some(other) = source.addresses().difference(&target.addresses()).find(|other| !is_inside(other)) {
        return Err(Refused::new(Refusal::TargetInvalid, format!("`{other}` is the same text, and would go too")));
    }
    Ok(Done { target, renamings: Vec::new() })
}

/// Drops the entries whose keys, and the texts in lists, that start at these offsets.
fn drop_at(tree: &mut Tree, starts: &[u32]) {
    match &mut tree.value {
        Value::Map(entries) => entries.retain(|_, entry| !starts.contains(&entry.key_span.start)),
        Value::List(items) => items.retain(|item| item.text().is_none() || !starts.contains(&item.span.start)),
        _ => {}
    }
    tree.children_mut().for_each(|child| drop_at(child, starts));
}
