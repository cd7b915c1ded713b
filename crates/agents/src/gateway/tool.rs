//! What a tool is.

use std::{marker::PhantomData, sync::Arc};

use futures_util::future::BoxFuture;
use reeve_wire::gateway::{Refusal, RefusalCode, ToolInfo};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Agent, Call, Failure, Shell};

/// Something that an agent can call. One whose arguments are a Rust type is better written as a [`Builtin`].
pub(crate) trait Tool: Send + Sync {
    fn info(&self) -> &ToolInfo;

    /// Checks the arguments, and that all they name is granted, before anything is spent. Says where it would act.
    fn route(&self, agent: &Agent, arguments: &Value) -> Result<Option<Shell>, Refusal>;

    /// Whether it has no effect but what it gives to [`Call::write`]. Then no intent is written first, and a crash
    /// leaves it undone instead of indeterminate.
    fn is_atomic(&self) -> bool {
        false
    }

    /// It may be dropped at any `await`, when the call is killed.
    fn run<'a>(&'a self, call: &'a mut Call) -> BoxFuture<'a, Result<Value, Failure>>;
}

/// The arguments of one of Reeve's own tools. The type's doc comment is what a model is told of the tool.
pub(crate) trait Builtin: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    /// See [`Tool::is_atomic`].
    const IS_ATOMIC: bool = false;

    /// See [`Tool::route`].
    fn route(&self, _: &Agent) -> Result<Option<Shell>, Refusal> {
        Ok(None)
    }

    fn run(self, call: &mut Call) -> impl Future<Output = Result<Value, Failure>> + Send;
}

pub(crate) fn builtin<T: Builtin>() -> Arc<dyn Tool> {
    named::<T>(T::NAME)
}

pub(super) fn named<T: Builtin>(name: &str) -> Arc<dyn Tool> {
    Arc::new(Typed::<T> { info: describe::<T>(name), arguments: PhantomData })
}

struct Typed<T> {
    info: ToolInfo,
    arguments: PhantomData<fn() -> T>,
}

impl<T: Builtin> Tool for Typed<T> {
    fn info(&self) -> &ToolInfo {
        &self.info
    }

    fn route(&self, agent: &Agent, arguments: &Value) -> Result<Option<Shell>, Refusal> {
        parse::<T>(arguments)?.route(agent)
    }

    fn is_atomic(&self) -> bool {
        T::IS_ATOMIC
    }

    fn run<'a>(&'a self, call: &'a mut Call) -> BoxFuture<'a, Result<Value, Failure>> {
        Box::pin(async move { parse::<T>(&call.arguments)?.run(call).await })
    }
}

pub(super) fn describe<T: JsonSchema>(name: &str) -> ToolInfo {
    // Not every provider follows a `$ref`.
    let settings = SchemaSettings::draft2020_12().with(|it| (it.inline_subschemas, it.meta_schema) = (true, None));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.ensure_object().entry("properties").or_insert_with(|| serde_json::json!({}));
    let description =
        schema.remove("description").as_ref().and_then(Value::as_str).unwrap_or_default().replace('\n', " ");
    ToolInfo { name: name.to_owned(), description, input_schema: schema.into(), prompt_snippet: None }
}

pub(super) fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, Refusal> {
    serde_path_to_error::deserialize(arguments)
        .map_err(|error| RefusalCode::BadArguments.because(format!("{:.500}", error.to_string())))
}
