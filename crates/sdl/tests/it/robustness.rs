use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};
use reeve_sdl::{Bundle, Parameters, Style};

use crate::support::*;

const DEBRIS: &[&str] = &[
    "",
    "\t",
    "\n",
    "\r",
    " ",
    ": ",
    "- ",
    "[",
    "]",
    "{",
    "}",
    "'",
    "\"",
    "&a ",
    "*a",
    "<<: ",
    "|",
    "#",
    "é",
    "😀",
    "~",
    "${size}",
    "${",
    "99999999999999999999",
    "-1",
    ".",
    "/",
    "\u{feff}",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_file_is_loaded_or_refused_with_a_place(at: Index, length in 0..12usize, debris in select(DEBRIS)) {
        let start = at.index(RANGE.len() - length);
        let text = format!("{}{debris}{}", &RANGE[..start], &RANGE[start + length..]);
        let bundle = Bundle::from_text(&*text);
        if let Err(report) = reeve_sdl::load(&bundle, &Parameters::new()) {
            prop_assert!(report.has_errors());
            prop_assert!(report.problems.iter().all(|it| (1..=text.lines().count()).contains(&it.place.line)));
            prop_assert!(report.render(&bundle, Style::default()).contains("--> scenario.sdl.yaml:"));
        }
    }
}
