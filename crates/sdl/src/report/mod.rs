//! What is wrong with a scenario, and where.

mod finding;

pub(crate) use finding::{Finding, Findings};

reeve_contracts::vocabulary! {
    /// What a problem prevents.
    pub enum Severity {
        /// Nothing: the scenario is probably not what its author meant.
        Warning = "warning",
        /// Building. The scenario is valid and can be planned.
        Stop = "stop",
        /// Everything: the scenario is refused.
        Error = "error",
    }
}

reeve_contracts::vocabulary! {
    /// The kind of a problem.
    #[non_exhaustive]
    pub enum Code {
        Identifier = "sdl.identifier.invalid",
        Model = "sdl.model.invalid",
        Validation = "sdl.validation",
        Advisory = "sdl.advisory",
    }
}
