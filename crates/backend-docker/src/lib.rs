//! The `docker` backend.
