mod manifest;
mod operations;
mod plan;
