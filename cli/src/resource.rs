//! The value of an option that chooses between wall time and a resource.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use timertree_profile::data::metrics::Resource;

/// `None` is wall time.
#[derive(Clone, Copy)]
pub struct WallOr(pub Option<Resource>);

pub fn parser() -> impl TypedValueParser<Value = WallOr> {
    let names = std::iter::once("wall").chain(Resource::ALL.map(Resource::name));
    PossibleValuesParser::new(names)
        .map(|name| WallOr(Resource::ALL.into_iter().find(|resource| resource.name() == name)))
}
