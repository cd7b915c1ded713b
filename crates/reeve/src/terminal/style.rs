//! The few styles in use. The streams drop them where colour is not wanted.

use std::fmt::{self, Display};

use anstyle::AnsiColor;
pub(crate) use anstyle::Style;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const NOTICE: Style = AnsiColor::Yellow.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();
pub(crate) const ACCENT: Style = AnsiColor::Cyan.on_default();
pub(crate) const MARGIN: Style = AnsiColor::BrightBlue.on_default().bold();
pub(crate) const WARNING: Style = NOTICE.bold();
pub(crate) const ERROR: Style = BAD.bold();

/// A value in a style. A width in the format string pads the value, not its escape codes.
pub(crate) struct Painted<T>(Style, T);

impl<T: Display> Display for Painted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(style, value) = self;
        write!(f, "{style}")?;
        value.fmt(f)?;
        write!(f, "{style:#}")
    }
}

pub(crate) trait Paint: Display {
    fn paint(&self, style: Style) -> Painted<&Self> {
        Painted(style, self)
    }

    fn bold(&self) -> Painted<&Self> {
        self.paint(PLAIN.bold())
    }
}

impl<T: Display + ?Sized> Paint for T {}
