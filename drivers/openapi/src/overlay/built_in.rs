//! The overlays that come with the driver.

use caisson_sdk::{Error, Path, Result};

use super::parse::{self, Layer, error_at};
use crate::document::read_yaml;
use crate::near;

pub(super) const BUILT_IN: [(&str, &str); 4] = [
    ("gitea", include_str!("../../overlays/gitea.yaml")),
    ("github", include_str!("../../overlays/github.yaml")),
    ("powerdns", include_str!("../../overlays/powerdns.yaml")),
    ("vault", include_str!("../../overlays/vault.yaml")),
];

pub(super) fn named(name: &str, place: &Path) -> Result<Layer> {
    let Some((name, text)) = BUILT_IN.into_iter().find(|(known, _)| *known == name) else {
        let names = BUILT_IN.map(|(name, _)| name);
        let advice = match near::misspelt(name, names) {
            Some(near) => near::did_you_mean(&[near]),
            None if name.contains('.') => format!("; to read a file, write `${{file({name:?})}}`"),
            None => format!("; choose from: {}", names.join(", ")),
        };
        let problem = format!("there is no built-in overlay `{name}`{advice}");
        return Err(error_at(place, problem));
    };
    let layer = read_yaml(text).and_then(parse::layer).map_err(|error| {
        Error::other(format!(
            "the built-in overlay `{name}` is broken, which is a bug in Caisson: {error}"
        ))
    })?;
    Ok(Layer {
        built_in: Some(name),
        ..layer
    })
}
