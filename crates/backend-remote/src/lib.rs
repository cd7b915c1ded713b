//! A Reeve backend in another process, and the protocol that it speaks.
