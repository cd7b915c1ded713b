//! The user's terminal, lent to a command in a node.

use std::io::{self, IsTerminal};

use reeve_client::wire::Window;
use rustix::termios::{self, OptionalActions, Termios};

/// What a command is told when no terminal has a size to give.
const USUAL_WINDOW: Window = Window { rows: 24, columns: 80 };

/// While it lives, every key is passed on as it is typed, Ctrl-C too. Dropping it puts the terminal back as it was.
#[derive(Debug)]
pub(crate) struct RawMode(Termios);

impl RawMode {
    /// `None` if stdin is no terminal.
    pub(crate) fn enter() -> io::Result<Option<Self>> {
        if !io::stdin().is_terminal() {
            return Ok(None);
        }
        let before = termios::tcgetattr(io::stdin())?;
        let mut raw = before.clone();
        raw.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        Ok(Some(Self(before)))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        // It fails only if the terminal has gone.
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}

pub(crate) fn window() -> Window {
    let size = termios::tcgetwinsize(io::stdout()).or_else(|_| termios::tcgetwinsize(io::stdin()));
    let size = size.ok().filter(|size| size.ws_row > 0 && size.ws_col > 0);
    size.map_or(USUAL_WINDOW, |size| Window { rows: size.ws_row, columns: size.ws_col })
}
