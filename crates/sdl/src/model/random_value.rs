use std::collections::HashSet;

use super::prelude::*;

const MAX_LENGTH: i64 = 4096;

words! {
    pub enum Alphabet {
        HexLower = "hex_lower",
        HexUpper = "hex_upper",
        Digits = "digits",
        Alpha = "alpha",
        Alphanumeric = "alphanumeric",
        Base32 = "base32",
        Base58 = "base58",
    }
}

const PRINTABLE: Rule = text(|text| !text.contains(|c: char| c.is_ascii_control()), "have no control character");

record! {
    /// How a random value is drawn.
    pub struct RandomValue {
        alphabet?: Option<Alphabet> [omit_blank()],
        custom_alphabet?: Option<String> [
            PRINTABLE,
            length(2, usize::MAX),
            text(is_alphabet, "have no space, and no character twice"),
            omit_blank(),
        ],
        length?: Option<i64> [strict_integer(), min(1), max(MAX_LENGTH), omit_blank()],
        entropy_bits?: Option<i64> [strict_integer(), min(1), max(MAX_LENGTH), omit_blank()],
        format?: Option<RandomValueFormat> [omit_blank()],
        min_entropy_bits?: Option<i64> [strict_integer(), min(1), max(MAX_LENGTH), omit_blank()],
    }
    check = Self::check;

    /// Fixed text around the characters that are drawn.
    pub struct RandomValueFormat {
        prefix?: String [PRINTABLE, length(0, 256)],
        suffix?: String [PRINTABLE, length(0, 256)],
    }
}

impl RandomValue {
    /// The characters that are drawn from.
    pub fn characters(&self) -> &str {
        match self.alphabet {
            Some(Alphabet::HexLower) => "0123456789abcdef",
            Some(Alphabet::HexUpper) => "0123456789ABCDEF",
            Some(Alphabet::Digits) => "0123456789",
            Some(Alphabet::Alpha) => "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
            Some(Alphabet::Alphanumeric) => "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
            Some(Alphabet::Base32) => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567",
            Some(Alphabet::Base58) => "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz",
            None => self.custom_alphabet.as_deref().unwrap_or_default(),
        }
    }

    /// How many characters are drawn.
    pub fn drawn_length(&self) -> usize {
        let for_entropy = || (self.entropy() / self.bits_per_character()).ceil() as usize;
        self.length.map_or_else(for_entropy, |length| length as usize)
    }

    pub(super) fn entropy(&self) -> f64 {
        let of_length = || self.length.unwrap_or_default() as f64 * self.bits_per_character();
        self.entropy_bits.map_or_else(of_length, |bits| bits as f64)
    }

    fn bits_per_character(&self) -> f64 {
        (self.characters().chars().count() as f64).log2()
    }

    fn check(&self, check: &mut Check<'_>) {
        let has_alphabet = self.alphabet.is_some() != self.custom_alphabet.is_some();
        check.require(has_alphabet, "", "a random value needs either `alphabet` or `custom_alphabet`");
        let has_size = self.length.is_some() != self.entropy_bits.is_some();
        check.require(has_size, "", "a random value needs either `length` or `entropy_bits`");
        if !check.passed() {
            return;
        }
        let affixes = self.format.iter().flat_map(|format| format.prefix.chars().chain(format.suffix.chars())).count();
        if affixes + self.drawn_length() > MAX_LENGTH as usize {
            check.refuse("", format!("a random value has at most {MAX_LENGTH} characters, with its prefix and suffix"));
        }
        let is_strong = self.min_entropy_bits.is_none_or(|least| self.entropy() >= least as f64);
        check.require(is_strong, "min_entropy_bits", "the value has less entropy than this");
    }
}

fn is_alphabet(text: &str) -> bool {
    let mut seen = HashSet::new();
    text.chars().all(|character| !character.is_whitespace() && seen.insert(character))
}
