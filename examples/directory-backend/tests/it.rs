//! The same backend as the program that `--backend remote:` starts.

use std::sync::Arc;

use reeve_backend::tokio;
use reeve_backend_remote::{Program, Remote};
use reeve_conformance::Suite;

#[tokio::test(crate = "tokio")]
async fn conforms_as_a_program() -> Result<(), Box<dyn std::error::Error>> {
    let program = Program::new(concat!("'", env!("CARGO_BIN_EXE_reeve-example-directories"), "'"), Default::default())?;
    Suite::new().judge_backend(Arc::new(Remote::start(program).await?)).await?.assert_passed();
    Ok(())
}
