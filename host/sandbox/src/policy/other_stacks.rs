//! The `stacks` key, which lists the root stacks whose outputs may be read.

use caisson_model::text::fits;

use super::{Policy, PolicyError};
use crate::text::quoted;

impl Policy {
    /// Checks a lookup of another root stack. `location` is its `state` key, if it has one.
    pub fn check_other_stack(
        &self,
        name: &str,
        environment: Option<&str>,
        location: Option<&str>,
    ) -> Result<(), PolicyError> {
        let mut entries = self.rules.stacks.iter();
        if !entries.any(|entry| admits(entry, name, environment)) {
            let entry = match environment {
                Some(environment) => format!("{name}/{environment}"),
                None => name.to_owned(),
            };
            let entry = quoted(&entry);
            return Err(self.refusal(format!("reading it; {entry} is not under `stacks`")));
        }
        match location {
            Some(location) if self.check_state(location).is_err() => {
                Err(self.refusal("that lookup's `state`; list it under `state`"))
            }
            _ => Ok(()),
        }
    }
}

/// An entry is `NAME`, for any environment, or `NAME/ENVIRONMENT`.
fn admits(entry: &str, name: &str, environment: Option<&str>) -> bool {
    match (entry.rsplit_once('/'), environment) {
        (None, _) => fits(entry, name),
        (Some((names, environments)), Some(environment)) => {
            fits(names, name) && fits(environments, environment)
        }
        (Some(_), None) => false,
    }
}
