//! `image` and `build`.

use serde_json::{Value, json};

use super::{Fields, Translation};
use crate::{
    Result,
    tree::{self, Node},
};

impl Translation<'_> {
    pub(super) fn image(&mut self, service: &str, fields: &mut Fields<'_>) -> Result<Value> {
        let (image, build) = (fields.text("image")?, fields.take("build"));
        if image.is_none() && build.is_none() {
            return Err(fields.place.error(format!("the service `{service}` has neither `image` nor `build`")));
        }
        fields.leave_unless(
            "pull_policy",
            &["missing", "if_not_present", "build"],
            "an image is pulled only if it is missing",
        );
        let image = image.unwrap_or_else(|| format!("{}-{}", self.name, self.services[service]));
        let tagged = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        let (name, version) = image.split_once('@').or(tagged).unwrap_or((&image, "*"));
        let build = build.map(|build| self.build(build, fields)).transpose()?;
        Ok(json!({ "name": name, "version": version, "build": build }))
    }

    fn build(&mut self, build: Node, service: &Fields<'_>) -> Result<Value> {
        let here = Node::new(tree::Value::Text(".".into()), &build.place);
        let (short, long) =
            if build.is_map() { (None, build) } else { (Some(build), Node::new(tree::Value::Null, &here.place)) };
        let mut fields = service.open("build", long)?;
        let context = short.or(fields.take("context")).unwrap_or(here);
        let dockerfile = context.path()?.join(fields.text("dockerfile")?.unwrap_or("Dockerfile".into()));
        let (top, recipe) = (self.inside_folder(&context.path()?), self.inside_folder(&dockerfile));
        let Some((top, recipe)) = top.zip(recipe).filter(|_| dockerfile.is_file()) else {
            let why = "its Dockerfile is not a file in the project's folder, so the image has to be there already";
            service.note("build", &context.place, why);
            return Ok(Value::Null);
        };
        let is_beside = recipe.rsplit_once('/').map_or(".", |(directory, _)| directory) == top;
        let inputs = [("context", (!is_beside).then_some(top)), ("target", fields.text("target")?)].into_iter();
        let inputs =
            Vec::from_iter(inputs.filter_map(|(name, it)| Some(json!({ "identifier": name, "source_path": it? }))));
        let arguments = fields.settings("args")?;
        let arguments = self.variables_of(arguments, &fields, "args")?;
        fields.finish();
        self.names_files = true;
        Ok(json!({ "dockerfile_path": recipe, "source_inputs": inputs, "build_args": arguments }))
    }
}
