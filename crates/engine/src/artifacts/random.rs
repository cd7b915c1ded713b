//! The `random_value` generator.

use reeve_backend::Output;
use reeve_sdl::model::GeneratedArtifact;

use super::{Stocktaking, random_bytes};
use crate::Error;

pub(super) fn outputs(artifact: &GeneratedArtifact, stock: &mut Stocktaking) -> Result<Vec<(String, Output)>, Error> {
    let (Some(recipe), Some(output)) = (&artifact.random_value, artifact.outputs.first()) else {
        return Ok(Vec::new());
    };
    let (alphabet, length) = (recipe.characters(), recipe.drawn_length());
    let drawn = stock.part(format!("{length} of {alphabet}"), || draw(&Vec::from_iter(alphabet.chars()), length))?;
    let text = match &recipe.format {
        Some(format) => format!("{}{drawn}{}", format.prefix, format.suffix),
        None => drawn.clone(),
    };
    Ok(vec![(output.name.clone(), Output::new(text, vec![drawn]))])
}

/// The remainder of 128 random bits favours no letter by more than one part in 2^107.
fn draw(alphabet: &[char], length: usize) -> Result<String, Error> {
    let letter = |_| Ok(alphabet[(u128::from_le_bytes(random_bytes()?) % alphabet.len() as u128) as usize]);
    (0..length).map(letter).collect()
}
