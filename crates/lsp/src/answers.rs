//! The requests about one position of a scenario. `offset` is that position, in bytes.

use gen_lsp_types::{
    CompletionItem, CompletionItemKind, CompletionItemTextEdit, Contents, Documentation, Hover, Location,
    MarkupContent, MarkupKind, TextEdit,
};
use reeve_sdl::assist::{self, Kind, Suggestion};

use crate::{positions, workspace::Gathered};

pub(crate) fn completion(scenario: &Gathered<'_>, offset: usize) -> Option<Vec<CompletionItem>> {
    let completions = assist::complete(&scenario.bundle, offset);
    let range = positions::range(scenario.bundle.root_text(), completions.replaced);
    let item = |(index, suggestion): (usize, Suggestion)| CompletionItem {
        kind: Some(match suggestion.kind {
            Kind::RequiredField | Kind::Field => CompletionItemKind::Property,
            Kind::Word => CompletionItemKind::EnumMember,
            _ => CompletionItemKind::Reference,
        }),
        // What is required comes first, and the rest in the order of the language or of the author.
        sort_text: Some(format!("{}{index:06}", u8::from(suggestion.kind != Kind::RequiredField))),
        label: suggestion.label,
        detail: Some(suggestion.detail.replace('`', "")).filter(|detail| !detail.is_empty()),
        documentation: Some(suggestion.description).filter(|text| !text.is_empty()).map(Documentation::String),
        text_edit: Some(CompletionItemTextEdit::TextEdit(TextEdit { range, new_text: suggestion.text })),
        ..Default::default()
    };
    Some(completions.suggestions.into_iter().enumerate().map(item).collect())
}

pub(crate) fn hover(scenario: &Gathered<'_>, offset: usize) -> Option<Hover> {
    let meaning = assist::explain(&scenario.bundle, offset)?;
    // An author's description is no Markdown, in which it could have the editor fetch an image.
    let kind = if meaning.declared.is_some() { MarkupKind::PlainText } else { MarkupKind::Markdown };
    let value = format!("{}\n\n{}", meaning.summary, meaning.description).trim_end().to_owned();
    let range = Some(positions::range(scenario.bundle.root_text(), meaning.written));
    Some(Hover { contents: Contents::MarkupContent(MarkupContent { kind, value }), range })
}

pub(crate) fn definition(scenario: &Gathered<'_>, offset: usize) -> Option<Location> {
    scenario.locate(&assist::explain(&scenario.bundle, offset)?.declared?)
}
