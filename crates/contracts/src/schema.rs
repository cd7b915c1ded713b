/// Gives a type that has its own reader the JSON Schema of what that reader accepts.
macro_rules! written_as {
    ($name:ident $schema:tt) => {
        $crate::schema::written_as!(@ false, $name, $schema);
    };
    (inline $name:ident $schema:tt) => {
        $crate::schema::written_as!(@ true, $name, $schema);
    };
    (@ $inline:literal, $name:ident, $schema:tt) => {
        impl ::schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                $inline
            }

            fn schema_name() -> ::std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut ::schemars::SchemaGenerator) -> ::schemars::Schema {
                ::schemars::json_schema!($schema)
            }
        }
    };
}
pub(crate) use written_as;
