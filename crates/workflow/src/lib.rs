//! Pure state machines that run workflows, timelines and evaluation.
