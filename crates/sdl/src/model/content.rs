use super::{GeneratedValue, ServiceMaterialization, Source, prelude::*};

words! {
    pub enum ContentType { File = "file", Dataset = "dataset", Directory = "directory" }
}

record! {
    /// Something placed on a node.
    pub struct Content {
        r#type: ContentType [fold_case()],
        description?: String,
        /// The node.
        target?: String [refers_qualifiable(Section::Nodes)],
        /// Where a file goes.
        path?: String,
        /// Where a directory goes.
        destination?: String,
        text?: Option<String>,
        text_from?: Option<GeneratedValue> [omit_blank()],
        source?: Option<Source>,
        format?: String,
        items?: Vec<ContentItem>,
        sensitive?: Var<bool>,
        tags?: Vec<String>,
        service_materialization?: Option<ServiceMaterialization>,
    }
    check = Self::check;

    /// A record of a data set, which references can name.
    pub struct ContentItem {
        name: String [identifier()],
        display_name?: String,
        tags?: Vec<String>,
        description?: String,
    }
}

impl Content {
    fn check(&self, check: &mut Check<'_>) {
        check.require(!self.target.is_empty(), "target", "content needs a `target` node");
        if self.text_from.is_some() {
            check.require(self.text.is_none(), "text_from", "content has `text` or `text_from`, not both");
            check.require(self.r#type == ContentType::File, "text_from", "only a file can have `text_from`");
        }
        let has_data = self.source.is_some() || !self.items.is_empty();
        if check.text("service_materialization/interface_profile") == Some("service-search-index-schema") {
            let message = "the schema of a search index is a `dataset` with neither `source` nor `items`";
            return check.require(self.r#type == ContentType::Dataset && !has_data, "type", message);
        }
        match self.r#type {
            ContentType::File => check.require(!self.path.is_empty(), "path", "a file needs a `path`"),
            ContentType::Dataset => check.require(has_data, "", "a dataset needs a `source` or `items`"),
            ContentType::Directory => {
                check.require(!self.destination.is_empty(), "destination", "a directory needs a `destination`");
            }
        }
    }
}
