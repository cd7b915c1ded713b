mod constraint;
mod manifest;
mod operations;
mod plan;
