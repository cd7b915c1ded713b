//! Reeve's backend of pods, a namespace for each environment.
