//! No text makes the reader panic or hang, nor the rendering of what it finds.
#![no_main]

use reeve_sdl::{Bundle, Parameters};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let bundle = Bundle::from_text(text);
    let report = reeve_sdl::load(&bundle, &Parameters::new()).map_or_else(|errors| errors, |it| it.warnings().clone());
    std::hint::black_box(report.render(&bundle, reeve_sdl::Style::default()));
});
