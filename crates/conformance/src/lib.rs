//! Judges a Reeve backend or a RAES server from outside.
