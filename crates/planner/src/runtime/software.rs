//! What a software component's version constraints and package reference add to its concern.

use reeve_contracts::constraint::{Choice, Constraint, Origin, Rule};
use reeve_sdl::model::runtime::PackageIndex;

use super::document::Source;

/// Holds each component's versions to its ranges, and its package fields to the package that it refers to.
pub(super) fn constrain_packages(root: &mut Constraint, source: &Source<'_>) {
    let Rule::Keyed(components) = &mut root.rule else { return };
    let packages = PackageIndex::new(&source.runtime.packages);
    let literal = |origin, text: &String| Constraint::required(origin, Rule::Literal { value: text.as_str().into() });
    for (at, (member, component)) in components.members.iter_mut().zip(&source.runtime.software_components).enumerate()
    {
        let Rule::Record { fields, .. } = &mut member.constraint.rule else { continue };
        let package = component.package_ref.as_ref().and_then(|reference| packages.resolve(reference));
        for (field, own, range, linked) in [
            ("version", &component.version, component.version_constraint.as_ref(), None),
            (
                "package_version",
                &component.package_version,
                component.package_version_constraint.as_ref(),
                package.map(|it| &it.version),
            ),
            ("package_name", &component.package_name, None, package.map(|it| &it.name)),
            ("package_manager", &component.package_manager, None, package.map(|it| &it.manager)),
        ] {
            if range.is_none() && linked.is_none() {
                continue;
            }
            let own = source.text.at(&format!("/{at}/{field}")).map(|_| literal(Origin::Author, own));
            let range = range.map(|it| {
                Constraint::required(Origin::Author, Rule::Domain { domain: Choice::Version(it.range().into()) })
            });
            let linked = linked.map(|text| literal(Origin::Processor, text));
            fields.insert(field.to_owned(), all_of([own, range, linked].into_iter().flatten().collect()));
        }
    }
}

fn all_of(constraints: Vec<Constraint>) -> Constraint {
    match <[_; 1]>::try_from(constraints) {
        Ok([only]) => only,
        Err(constraints) => Constraint::required(Origin::Author, Rule::AllOf { constraints }),
    }
}
