//! The model as a JSON Schema, for editors.
//!
//! A shorthand is a function, so the schema learns of it by trying that function on a value of each type.

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::{Cx, Decode, Record, Shape, rules, rules::Rule};
use crate::{
    model::Document,
    report::Findings,
    side_file::SideFile,
    tree::{Span, Tree, Value},
};

/// The JSON Schema of a scenario file: its fields, their types and their words.
///
/// It refuses the spellings that [`format`](crate::format()) rewrites. It leaves ranges, references and rules across
/// fields to [`validate`](crate::validate).
pub fn scenario_schema() -> Json {
    let mut schema = document("RAES scenario", Document::shape());
    for section in ["execution_policy", "augmentation_scope"] {
        schema["$defs"]["Document"]["properties"][section] =
            json!({"description": "From RAES 8.1.0. Reeve does not act on it."});
    }
    schema
}

/// The JSON Schema of a side file, for editors that check TOML with one.
pub fn side_file_schema() -> Json {
    document("Reeve side file", SideFile::shape())
}

fn document(title: &str, root: Shape) -> Json {
    let mut builder = Builder::default();
    let root = builder.describe(root, &Site::of(&[]));
    let definitions: serde_json::Map<_, _> = builder.definitions.into_iter().collect();
    json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title, "$ref": root["$ref"], "$defs": definitions})
}

#[derive(Default)]
struct Builder {
    definitions: IndexMap<String, Json>,
    /// Records of different modules may share a name.
    names: Vec<(&'static Record, String)>,
}

/// Where a value stands: under a field with these rules, inside these lists and mappings.
#[derive(Clone)]
struct Site {
    rules: &'static [Rule],
    nesting: Vec<Nest>,
}

#[derive(Clone, Copy)]
enum Nest {
    List,
    Map,
}

impl Builder {
    fn describe(&mut self, shape: Shape, site: &Site) -> Json {
        let mut choices = Vec::new();
        self.add_choices(shape, site, false, &mut choices);
        choices.extend(site.shorthands(shape));
        any_of(choices)
    }

    /// `folds` says that words are read in any case.
    fn add_choices(&mut self, shape: Shape, site: &Site, folds: bool, choices: &mut Vec<Json>) {
        let choice = match shape {
            Shape::Any => json!({}),
            Shape::Text => json!({"type": "string"}),
            Shape::Bool => self.shared("boolean", json!({"type": ["boolean", "string"], "pattern": TRUTHS})),
            Shape::Integer => {
                self.shared("integer", json!({"type": ["integer", "string"], "pattern": "^ *-?[0-9][0-9_]* *$"}))
            }
            Shape::Number => {
                self.shared("number", json!({"type": ["number", "string"], "pattern": "^ *[-+]?[0-9.][-+0-9_.eE]* *$"}))
            }
            Shape::Words(words) => {
                choices.push(json!({"enum": words}));
                match site.prepare(&json!("A-b")).as_ref().and_then(Tree::text) {
                    Some("A-b") if !folds => return,
                    Some("A-b" | "a_b") => self.shared("respelt-word", json!({"type": "string", "pattern": "[A-Z-]"})),
                    _ => json!({"type": "string"}),
                }
            }
            Shape::OrVariable(inner) | Shape::OrExtension(inner) => {
                self.add_choices(inner(), site, true, choices);
                if matches!(shape, Shape::OrExtension(_)) {
                    choices.push(
                        self.shared("extension", json!({"type": "string", "pattern": "^x-[a-z0-9-]+:[a-z0-9-]+$"})),
                    );
                }
                self.shared("variable", json!({"type": "string", "pattern": r"^\$\{[a-z0-9_.-]+\}$"}))
            }
            Shape::Nullable(inner) => {
                self.add_choices(inner(), site, folds, choices);
                json!({"type": "null"})
            }
            Shape::List(item) => json!({"type": "array", "items": self.describe(item(), &site.inside(Nest::List))}),
            Shape::Map(value) => {
                json!({"type": "object", "additionalProperties": self.describe(value(), &site.inside(Nest::Map))})
            }
            Shape::Record(record) => {
                choices.push(self.record(record));
                return choices.extend(Site::of(record.rules).shorthands(shape));
            }
            Shape::OneOf(shapes) | Shape::Tagged(shapes, _) => {
                return shapes.iter().for_each(|it| self.add_choices(it(), site, true, choices));
            }
        };
        choices.push(choice);
    }

    fn record(&mut self, record: &'static Record) -> Json {
        if let Some((_, name)) = self.names.iter().find(|(known, _)| std::ptr::eq(*known, record)) {
            return reference(name);
        }
        let namesakes = self.names.iter().filter(|(known, _)| known.name == record.name).count();
        let name = if namesakes == 0 { record.name.to_owned() } else { format!("{}{}", record.name, namesakes + 1) };
        self.names.push((record, name.clone()));
        self.definitions.insert(name.clone(), Json::Null);
        let mut properties = serde_json::Map::new();
        for field in record.fields {
            let mut property = self.describe((field.shape)(), &Site::of(field.rules));
            if !field.doc.is_empty() {
                property["description"] = field.doc.trim().into();
            }
            properties.insert(field.name.into(), property);
        }
        let mut definition = json!({"type": "object", "properties": properties});
        // Rules for a whole mapping that give it no shorthand give its keys other spellings.
        if record.rules.is_empty() || !Site::of(record.rules).shorthands(Shape::Record(record)).is_empty() {
            definition["additionalProperties"] = false.into();
            let required: Vec<_> =
                record.fields.iter().filter(|field| field.required).map(|field| field.name).collect();
            if !required.is_empty() {
                definition["required"] = required.into();
            }
        }
        self.definitions[&name] = definition;
        reference(&name)
    }

    fn shared(&mut self, name: &str, definition: Json) -> Json {
        self.definitions.insert(name.to_owned(), definition);
        reference(name)
    }
}

const TRUTHS: &str = "^([Tt]rue|TRUE|[Ff]alse|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF|[01])$";

impl Site {
    fn of(rules: &'static [Rule]) -> Self {
        Self { rules, nesting: Vec::new() }
    }

    fn inside(&self, nest: Nest) -> Self {
        Self { rules: self.rules, nesting: [&self.nesting[..], &[nest]].concat() }
    }

    /// The types that the rules turn into something else, and so into a value of `shape`.
    fn shorthands(&self, shape: Shape) -> Vec<Json> {
        let samples = [
            (json!(null), json!({"type": "null"})),
            (json!(false), json!({"type": "boolean"})),
            (json!(64), json!({"type": "integer"})),
            (json!(1.5), json!({"type": "number"})),
            (json!("64"), json!({"type": "string"})),
            (json!(["a"]), json!({"type": "array", "items": {"type": "string"}})),
        ];
        let is_converted = |sample: &Json| {
            let before = Tree::from_json(sample, Span::default());
            self.prepare(sample).is_some_and(|after| !is_of(shape, &before) && is_of(shape, &after))
        };
        samples.into_iter().filter_map(|(sample, schema)| is_converted(&sample).then_some(schema)).collect()
    }

    /// What the rules make of a value here, before it is decoded.
    fn prepare(&self, sample: &Json) -> Option<Tree> {
        let nested = self.nesting.iter().rev().fold(sample.clone(), |inner, nest| match nest {
            Nest::List => json!([inner]),
            Nest::Map => json!({"0": inner}),
        });
        let mut tree = Tree::from_json(&nested, Span::default());
        rules::prepare(
            self.rules,
            &mut tree,
            &mut Cx { label: "", composed: false, findings: &mut Findings::default() },
        )?;
        tree.at(&"/0".repeat(self.nesting.len())).cloned()
    }
}

/// Whether a value has the type that a shape is written in.
fn is_of(shape: Shape, tree: &Tree) -> bool {
    match (shape, &tree.value) {
        (Shape::Nullable(_), Value::Null) => true,
        (Shape::OrVariable(inner) | Shape::OrExtension(inner) | Shape::Nullable(inner), _) => is_of(inner(), tree),
        (Shape::OneOf(shapes) | Shape::Tagged(shapes, _), _) => shapes.iter().any(|shape| is_of(shape(), tree)),
        (Shape::Any, _)
        | (Shape::Text | Shape::Words(_), Value::Text(_))
        | (Shape::Bool, Value::Bool(_))
        | (Shape::Integer | Shape::Number, Value::Int(_))
        | (Shape::Number, Value::Float(_))
        | (Shape::List(_), Value::List(_))
        | (Shape::Map(_) | Shape::Record(_), Value::Map(_)) => true,
        _ => false,
    }
}

fn any_of(mut choices: Vec<Json>) -> Json {
    choices.dedup();
    if choices.len() == 1 { choices.remove(0) } else { json!({"anyOf": choices}) }
}

fn reference(name: &str) -> Json {
    json!({"$ref": format!("#/$defs/{name}")})
}
