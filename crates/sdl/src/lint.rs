use crate::{compose::Unit, report::Findings};

pub(crate) fn check(_unit: &Unit, _findings: &mut Findings) {}
