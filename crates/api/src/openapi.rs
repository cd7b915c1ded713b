//! The OpenAPI document, and the words in which extractors and replies describe themselves to it.

use std::sync::LazyLock;

use aide::{
    OperationOutput,
    generate::{self, GenContext},
    openapi::{self, MediaType, Operation, ReferenceOr, Response, SchemaObject},
    operation::{ParamLocation, add_parameters, parameters_from_schema},
};
use axum::Json;
use reeve_wire::Problem;
use schemars::{JsonSchema, Schema, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use crate::{error::FAILURES, router::ENVIRONMENT_PREFIX, routes};

/// What `OperationOutput::inferred_responses` returns.
pub(crate) type Replies = Vec<(Option<openapi::StatusCode>, Response)>;

/// The OpenAPI 3.1 description of every route. It is made when first asked for, so that no engine waits for it.
pub fn document() -> &'static str {
    static DOCUMENT: LazyLock<String> = LazyLock::new(|| format!("{:#}\n", generate::in_context(describe)));
    &DOCUMENT
}

fn describe(context: &mut GenContext) -> Value {
    context.schema =
        SchemaSettings::draft2020_12().with(|it| it.definitions_path = "#/components/schemas/".into()).into_generator();
    let in_any_environment = json!([
        {"url": "/", "description": "The environment `default`"},
        {"url": ENVIRONMENT_PREFIX, "variables": {"environment": {"default": "default"}}},
    ]);
    let mut paths = json!({});
    for (routes, servers) in [
        (routes::of_environment(), Some(in_any_environment.clone())),
        (routes::signed(), Some(in_any_environment)),
        (routes::of_server(), None),
        (routes::of_agents(), None),
        (routes::open(), None),
    ] {
        for (method, path, operation) in routes.describe(context) {
            if let Some(servers) = &servers {
                paths[path]["servers"] = servers.clone();
            }
            paths[path][method.as_str().to_lowercase()] = json!(operation);
        }
    }
    let problem = Json::<Problem>::operation_response(context, &mut Operation::default()).unwrap_or_default();
    let failures = FAILURES.iter().map(|(status, meaning)| {
        (status.to_string(), json!(Response { description: (*meaning).into(), ..problem.clone() }))
    });
    let mut schemas = context.schema.take_definitions(true);
    schemas.sort_keys();
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Reeve",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "The control plane of RAES 5.0.0, and what Reeve adds to it. \
                An operation's `x-roles` are the roles that may call it.",
        },
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": failures.collect::<Map<_, _>>(),
            "schemas": schemas,
        },
    })
}

/// Says that an operation may fail with these statuses, each of which is one of [`FAILURES`].
pub(crate) fn may_fail(operation: &mut Operation, statuses: &[u16]) {
    let responses = &mut operation.responses.get_or_insert_default().responses;
    for status in statuses {
        let failure = ReferenceOr::ref_(&format!("#/components/responses/{status}"));
        responses.entry(openapi::StatusCode::Code(*status)).or_insert(failure);
    }
}

/// Says that an operation takes the fields of `T` as parameters.
pub(crate) fn takes<T: JsonSchema>(context: &mut GenContext, operation: &mut Operation, location: ParamLocation) {
    let mut fields = T::json_schema(&mut context.schema);
    // A parameter is there or is not; it cannot be null.
    let properties = fields.get_mut("properties").and_then(Value::as_object_mut);
    for field in properties.into_iter().flat_map(Map::values_mut).filter_map(Value::as_object_mut) {
        for (keyword, null) in [("type", json!("null")), ("anyOf", json!({"type": "null"})), ("enum", Value::Null)] {
            if let Some(Value::Array(choices)) = field.get_mut(keyword) {
                choices.retain(|choice| *choice != null);
            }
        }
        field.retain(|keyword, value| keyword != "default" || !value.is_null());
    }
    let parameters = parameters_from_schema(context, fields, location);
    add_parameters(context, operation, parameters);
}

pub(crate) fn media(json_schema: Schema) -> MediaType {
    MediaType { schema: Some(SchemaObject { json_schema, example: None, external_docs: None }), ..Default::default() }
}

/// Says that each of `replies` may have a header, whose value is a `T`.
pub(crate) fn with_header<T: JsonSchema>(
    context: &mut GenContext,
    mut replies: Replies,
    name: &str,
    meaning: &str,
) -> Replies {
    let header = json!({"description": meaning, "schema": context.schema.subschema_for::<T>()});
    for (_, reply) in &mut replies {
        reply.headers.extend(serde_json::from_value(header.clone()).ok().map(|header| (name.to_owned(), header)));
    }
    replies
}
