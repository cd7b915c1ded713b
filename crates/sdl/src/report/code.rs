reeve_contracts::vocabulary! {
    /// The kind of a problem. `docs/scenarios.md` explains each.
    pub(crate) enum Code {
        Parse = "sdl.parse",
        Directive = "sdl.directive",
        ExplicitTag = "sdl.explicit_tag",
        NonJsonValue = "sdl.non_json_value",
        KeyType = "sdl.mapping_key_type",
        KeyConflict = "sdl.mapping_key_conflict",
        AliasCycle = "sdl.alias_cycle",
        Limit = "sdl.source_limit",
        Identifier = "sdl.identifier.invalid",
        Model = "sdl.model.invalid",
        Validation = "sdl.validation",
        Import = "sdl.import",
        Variable = "sdl.variable",
        SideFile = "sdl.side_file",
        NoncanonicalField = "sdl.noncanonical_field",
        NoncanonicalMerge = "sdl.noncanonical_merge",
        LegacyVm = "sdl.legacy_node_type_vm",
        Classification = "sdl.classification-migration-required",
        Advisory = "sdl.advisory",
    }
}
