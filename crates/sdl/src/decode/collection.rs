//! Decoding what holds other values. A bad element never hides the errors of the next.

use super::{Cx, Decode, Map, Shape};
use crate::{
    name,
    tree::{Tree, Value},
};

impl<T: Decode> Decode for Option<T> {
    fn shape() -> Shape {
        Shape::Nullable(T::shape)
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        if tree.is_null() { Some(None) } else { T::decode(tree, cx).map(Some) }
    }

    fn is_blank(&self) -> bool {
        self.is_none()
    }
}

impl<T: Decode> Decode for Box<T> {
    fn shape() -> Shape {
        T::shape()
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        T::decode(tree, cx).map(Box::new)
    }
}

impl<T: Decode> Decode for Vec<T> {
    fn shape() -> Shape {
        Shape::List(T::shape)
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        let items = list(tree, cx)?;
        let mut values = Self::with_capacity(items.len());
        for item in items.iter_mut() {
            if let Some(value) = T::decode(item, cx) {
                values.push(value);
            }
        }
        (values.len() == items.len()).then_some(values)
    }

    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}

fn list<'a>(tree: &'a mut Tree, cx: &mut Cx<'_>) -> Option<&'a mut [Tree]> {
    if tree.items().is_none() {
        let finding = cx.expected(tree, "a list");
        // Only a reference is known to be no secret.
        match tree.text() {
            Some(text) if tree.target.is_some() && name::is_qualified(text) => {
                finding.hint(format!("write `[{text}]`"))
            }
            Some(_) => finding.hint("put it in square brackets"),
            None => finding,
        };
    }
    if let Value::List(items) = &mut tree.value { Some(items) } else { None }
}

impl<T: Decode> Decode for Map<T> {
    fn shape() -> Shape {
        Shape::Map(T::shape)
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        let Some(entries) = tree.entries_mut() else {
            cx.expected(tree, "a mapping");
            return None;
        };
        let mut values = Self::with_capacity(entries.len());
        for (key, entry) in entries.iter_mut() {
            if let Some(value) = T::decode(entry, &mut cx.under(key)) {
                values.insert(key.clone(), value);
            }
        }
        (values.len() == entries.len()).then_some(values)
    }

    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}
