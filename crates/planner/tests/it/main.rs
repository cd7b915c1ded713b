mod admission;
mod authority;
mod diff;
mod gate;
mod order;
mod resources;
mod support;
mod wire;
