//! Language models behind one trait, and a scripted server of them.
