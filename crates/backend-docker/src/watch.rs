//! The Engine's events, as hints of when to look.

use bollard::query_parameters::EventsOptions;
use futures_util::{StreamExt, future::ready};
use reeve_backend::{Hint, Hints};

use crate::lab::{ADDRESS, Lab, label};

pub(crate) fn hints(lab: &Lab) -> Hints {
    // A network's events carry no labels, so these are the whole Engine's, and names tell whose they are.
    let filters = [("type", "container network"), ("event", "die destroy pause update disconnect")];
    let filters = filters.map(|(key, values)| (key.to_owned(), values.split(' ').map(str::to_owned).collect()));
    let events = lab.docker().events(Some(EventsOptions { filters: Some(filters.into()), ..Default::default() }));
    let prefix = lab.prefix();
    let hints = events.take_while(|event| ready(event.is_ok())).filter_map(move |event| {
        let attributes = event.ok().and_then(|event| event.actor?.attributes);
        let hint = label(&attributes, ADDRESS).parse().map_or(Hint::Anything, Hint::Resource);
        ready(label(&attributes, "name").starts_with(&prefix).then_some(hint))
    });
    hints.boxed()
}
