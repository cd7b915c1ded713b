//! What the model expects at a path.

use crate::{
    decode::{Decode, Field, Shape},
    model::Document,
    reference::Target,
    tree::Tree,
};

/// Each shape that the value may have, with the field that it is in.
pub(super) struct Slot(Vec<(Shape, Option<&'static Field>)>);

impl Slot {
    pub(super) fn at(root: &Tree, path: &[String]) -> Self {
        let (mut slot, mut written) = (Self(vec![(Document::shape(), None)]), Some(root));
        for step in path {
            written = written.and_then(|tree| tree.get(step));
            let inner = slot.0.iter().flat_map(|&(shape, field)| match shape {
                Shape::Record(record) => {
                    let named = record.fields.iter().filter(|field| field.name == step);
                    named.map(|field| ((field.shape)(), Some(field))).collect()
                }
                Shape::Tagged(_, tag) if tag.field == step => {
                    tag.words.iter().map(|it| (Shape::Words(it), None)).collect()
                }
                Shape::List(item) | Shape::Map(item) => vec![(item(), field)],
                _ => Vec::new(),
            });
            let all = inner.flat_map(|(shape, field)| choices(shape, written).into_iter().map(move |it| (it, field)));
            slot = Self(all.collect());
        }
        slot
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = &'static Field> {
        self.0.iter().flat_map(|(shape, _)| if let Shape::Record(record) = *shape { record.fields } else { &[] })
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().flat_map(|&(shape, field)| match (shape, field) {
            (Shape::Words(words), _) => words.to_vec(),
            (Shape::Bool, _) => vec!["true", "false"],
            (Shape::Text, Some(field)) => field.rules.iter().flat_map(|rule| rule.words()).copied().collect(),
            _ => Vec::new(),
        })
    }

    /// Whether its keys are the author's own.
    pub(super) fn is_mapping(&self) -> bool {
        self.0.iter().any(|(shape, _)| matches!(shape, Shape::Map(_)))
    }

    /// What a text here names.
    pub(super) fn target(&self) -> Option<Target> {
        self.0.iter().find_map(|(_, field)| (*field)?.rules.iter().find_map(|rule| rule.target(false)))
    }

    /// What the keys of a mapping here name.
    pub(super) fn target_of_keys(&self) -> Option<Target> {
        let mut mappings = self.0.iter().filter(|(shape, _)| matches!(shape, Shape::Map(_)));
        mappings.find_map(|(_, field)| (*field)?.rules.iter().find_map(|rule| rule.target(true)))
    }
}

/// The shapes that a value may have, given as much of it as is written.
fn choices(shape: Shape, written: Option<&Tree>) -> Vec<Shape> {
    match shape {
        Shape::OrVariable(inner) | Shape::OrExtension(inner) | Shape::Nullable(inner) => choices(inner(), written),
        Shape::OneOf(shapes) => shapes.iter().flat_map(|shape| choices(shape(), written)).collect(),
        Shape::Tagged(records, tag) => {
            let word = written.and_then(|tree| tree.get(tag.field)?.text()).unwrap_or_default();
            let chosen = tag.words.iter().position(|words| words.contains(&word));
            let records = chosen.map_or(records, |index| &records[index..=index]);
            records.iter().map(|record| record()).chain([shape]).collect()
        }
        shape => vec![shape],
    }
}
