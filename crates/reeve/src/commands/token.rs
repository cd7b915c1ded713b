//! `reeve token`.

use reeve_client::wire::NewToken;

use crate::{
    cli::{Place, Token},
    exit::{Exit, Outcome},
    patience::awaiting,
    terminal,
};

pub(crate) async fn run(place: &Place, Token::Create { role, name }: Token) -> Outcome {
    let session = place.connect().await?;
    let made = awaiting("the token", session.client.create_token(&NewToken::new(role, name))).await?;
    terminal::result(made.token)?;
    Ok(Exit::Done)
}
