//! The tables that model types are written in.

/// Declares a struct, its decoder, its dump and its description.
///
/// ```text
/// record! {
///     pub struct ServicePort [RULES FOR THE WHOLE MAPPING] {
///         port: Var<i64> [min(1), max(65535)],       required
///         protocol: String = "tcp",                  optional, with this default
///         name?: String [identifier().or_empty()],   optional, with the type's default
///         kind as "type": Kind,                      spelt otherwise in a file
///     }
///     check = Self::check;                           fn(&Self or &mut Self, &mut Check), run if every field is valid
///     omit = Self::omits;                            fn(&Self, FIELD) -> bool, for a dump whose fields vary
/// }
/// ```
///
/// `Debug` shows no field, because any of them may hold a secret.
macro_rules! record {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident $([$($whole_rule:expr),* $(,)?])? {$(
            $(#[doc = $doc:literal])*
            $field:ident $(as $key:literal)? $(? $($optional:lifetime)?)? : $type:ty
            $([$($rule:expr),* $(,)?])? $(= $default:expr)?
        ),* $(,)?}
        $(check = $check:expr;)?
        $(omit = $omit:expr;)?
    )+) => {$(
        $(#[$meta])*
        #[derive(Clone, PartialEq)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[doc = $doc])* pub $field: $type,)*
        }

        const _: () = {
            #[allow(unused_imports)]
            use $crate::decode::{Cx, Decode, Field, Fields, Record, Shape, fallback, field_name};

            static RECORD: Record = Record {
                name: stringify!($name),
                rules: &[$($($whole_rule),*)?],
                fields: &[$(Field {
                    name: field_name!($field $($key)?),
                    doc: concat!($($doc),*),
                    shape: <$type as Decode>::shape,
                    required: fallback!(@required $(? $($optional)?)? $(= $default)?),
                    rules: &[$($($rule),*)?],
                }),*],
            };

            impl Decode for $name {
                fn shape() -> Shape {
                    Shape::Record(&RECORD)
                }

                fn decode(tree: &mut $crate::tree::Tree, cx: &mut Cx<'_>) -> Option<Self> {
                    #[allow(unused_mut)]
                    let mut fields = Fields::open(&RECORD, tree, cx)?;
                    $(let $field = fields.next::<$type>(fallback!($(? $($optional)?)? $(= $default)?));)*
                    #[allow(unused_mut)]
                    let (mut record, mut check) = (Self { $($field: $field?),* }, fields.close());
                    $(#[allow(clippy::unnecessary_mut_passed)] ($check)(&mut record, &mut check);)?
                    check.passed().then_some(record)
                }
            }

            impl serde::Serialize for $name {
                #[allow(unused_mut, unused_variables)]
                fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    let mut map = serializer.serialize_map(None)?;
                    let mut fields = RECORD.fields.iter()$(.map(|field| Some(field).filter(|it| !($omit)(self, it.name))))?;
                    $(Fields::dump(&mut map, fields.next().and_then(Into::into), &self.$field)?;)*
                    serde::ser::SerializeMap::end(map)
                }
            }

            impl std::fmt::Debug for $name {
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    f.debug_struct(RECORD.name).finish_non_exhaustive()
                }
            }
        };
    )+};
}

macro_rules! field_name {
    ($field:ident) => {
        $crate::decode::Field::unraw(stringify!($field))
    };
    ($field:ident $key:literal) => {
        $key
    };
}

/// What stands for a field that was not written.
macro_rules! fallback {
    (@required) => {
        true
    };
    (@required $($default:tt)+) => {
        false
    };
    () => {
        None
    };
    (?) => {
        Some(Default::default)
    };
    (= $default:expr) => {
        Some(|| Into::into($default))
    };
}

/// Declares enumerations of fixed words: `words! { pub enum NodeType { Compute = "compute", Switch = "switch" } }`.
///
/// A word must be spelt exactly, except inside `Var` or `Governed`, or under the rule `fold_case`.
macro_rules! words {
    ($(
        $(#[$meta:meta])*
        pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal),+ $(,)? }
    )+) => {$(
        $(#[$meta])*
        #[doc = concat!("\n\n Written as one of:", $(" `", $word, "`"),+)]
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_meta])* $variant),+
        }

        impl $name {
            const WORDS: &'static [&'static str] = &[$($word),+];

            /// Every value, in the language's order.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// The word in a file.
            pub const fn as_str(self) -> &'static str {
                Self::WORDS[self as usize]
            }
        }

        impl $crate::decode::Decode for $name {
            fn shape() -> $crate::decode::Shape {
                $crate::decode::Shape::Words(Self::WORDS)
            }

            fn decode(tree: &mut $crate::tree::Tree, cx: &mut $crate::decode::Cx<'_>) -> Option<Self> {
                Some(Self::ALL[$crate::decode::word(Self::WORDS, tree, cx)?])
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                self.as_str()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }
    )+};
}

/// Declares a choice between records by one of their fields, which each of them declares too:
/// `tagged! { pub enum Domain by "kind" { Exact(ExactDomain) = "exact", Range(RangeDomain) = "range" | "span" } }`.
macro_rules! tagged {
    ($(
        $(#[$meta:meta])*
        pub enum $name:ident by $tag:literal {
            $($(#[$variant_meta:meta])* $variant:ident($type:ty) = $($word:literal)|+),+ $(,)?
        }
    )+) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, serde::Serialize)]
        #[serde(untagged)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_meta])* $variant($type)),+
        }

        impl $crate::decode::Decode for $name {
            fn shape() -> $crate::decode::Shape {
                static TAG: $crate::decode::Tag = $crate::decode::Tag { field: $tag, words: &[$(&[$($word),+]),+] };
                $crate::decode::Shape::Tagged(&[$(<$type as $crate::decode::Decode>::shape),+], &TAG)
            }

            fn decode(tree: &mut $crate::tree::Tree, cx: &mut $crate::decode::Cx<'_>) -> Option<Self> {
                match $crate::decode::tag($tag, &[$($($word),+),+], tree, cx)? {
                    $($($word)|+ => $crate::decode::Decode::decode(tree, cx).map(Self::$variant),)+
                    _ => None,
                }
            }
        }
    )+};
}

/// The rule that a regular expression matches all of a text: `pattern!("[a-f0-9]{64}", "64 hexadecimal digits")`.
macro_rules! pattern {
    ($expression:expr, $description:expr) => {{
        static PATTERN: $crate::decode::rules::Pattern = $crate::decode::rules::Pattern::new($expression, $description);
        $crate::decode::rules::matching(&PATTERN)
    }};
}

pub(crate) use {fallback, field_name, pattern, record, tagged, words};
