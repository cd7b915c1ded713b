use super::prelude::*;

words! {
    pub enum Kind { Compute = "compute", Switch = "switch" }
}
tagged! { pub enum T by "type" { A(Document) = "a" | "b" } }
record! {
    /// A whole scenario.
    pub struct Document {
        /// x
        name: String [identifier(), pattern!("a", "b"), one_of(&["a"])],
        r#type: Var<Kind> = Kind::Compute,
        version as "v": String = "*",
        ports?: Vec<Var<i64>> [min(1), before(|_| Ok(()))],
        n: Var<i64> = 1,
        m: i64 = 1,
    }
    check = Self::check;
}
impl Document {
    fn check(&self, _: &mut Check<'_>) {}
}
