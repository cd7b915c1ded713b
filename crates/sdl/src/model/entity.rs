use super::prelude::*;

words! {
    pub enum ExerciseRole { White = "white", Green = "green", Red = "red", Blue = "blue" }
}

record! {
    /// An organization, a team or a person.
    pub struct Entity {
        name?: String,
        description?: String,
        role?: Option<Var<ExerciseRole>>,
        mission?: String,
        facts?: Map<String>,
        events?: Vec<String> [refers(Section::Events)],
        /// Its parts, each known elsewhere as `PARENT.NAME`.
        entities?: Map<Entity> [identifier().on_keys()],
    }
}

impl super::Document {
    /// Every entity at any depth, by its dotted name. A parent comes before its parts.
    pub(crate) fn all_entities(&self) -> Map<&Entity> {
        fn add<'a>(name: String, entity: &'a Entity, all: &mut Map<&'a Entity>) {
            all.insert(name.clone(), entity);
            entity.entities.iter().for_each(|(part, entity)| add(format!("{name}.{part}"), entity, all));
        }
        let mut all = Map::new();
        self.entities.iter().for_each(|(name, entity)| add(name.clone(), entity, &mut all));
        all
    }
}
