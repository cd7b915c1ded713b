//! RAES gives an output a name and a path, and does not say what it is. People's names for such files do.

use reeve_sdl::model::ArtifactOutput;

/// The words that say which half of a pair a file is, and not whose pair.
const HALVES: &str = "cert certificate certs cer crt fullchain key keys pem priv private privkey pub public pubkey";

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// Whether the output's name, or that of its file, has one of `any`, a list with spaces.
pub(super) fn says(output: &ArtifactOutput, any: &str) -> bool {
    let file = output.path.rsplit('/').next().unwrap_or_default();
    words(&output.name).chain(words(file)).any(|word| any.split(' ').any(|wanted| wanted == word))
}

/// What the two halves of a pair have in common, as `web` for `web.key` and `certs/web.pem`.
fn stem(text: &str) -> String {
    Vec::from_iter(words(text).filter(|word| HALVES.split(' ').all(|half| half != word))).join("-")
}

/// The private key that a public file belongs to: the one with its path's stem, or its name's, or else the only one.
pub(super) fn key_of<'a>(public: &'a ArtifactOutput, keys: &[&'a ArtifactOutput]) -> &'a ArtifactOutput {
    let by_path = keys.iter().find(|key| stem(&key.path) == stem(&public.path));
    let by_name = || keys.iter().find(|key| stem(&key.name) == stem(&public.name));
    by_path.or_else(by_name).or(keys.first().filter(|_| keys.len() == 1)).copied().unwrap_or(public)
}
