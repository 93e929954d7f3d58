//! The type that can be listed and read in batches. Each object is an empty file.

use std::fs;
use std::time::Duration;

use caisson_sdk::files::{self, Access};
use caisson_sdk::marks::force_new;
use caisson_sdk::{
    Diff, DiffRequest, Draft, Empty, Listed, Listing, Object, Prior, Progress, Resource, Result,
    Selector,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Flaw, Flawed};

pub(crate) const FOLDER: &str = "notes";

/// A note.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Note {
    /// The name of its file.
    #[schemars(transform = force_new)]
    name: String,
}

pub(crate) fn path_of(name: &str) -> Result<String> {
    Ok(format!("{}/{name}", files::resolve(FOLDER, Access::Read)?))
}

fn object(name: &str) -> Object<Note> {
    let name = name.to_owned();
    Object::new(name.clone(), Note { name }, Empty {})
}

fn load(name: &str) -> Result<Option<Object<Note>>> {
    Ok(fs::exists(path_of(name)?)?.then(|| object(name)))
}

impl Resource for Note {
    type Driver = Flawed;
    type Outputs = Empty;

    const NAME: &str = "note";
    const LISTABLE: bool = true;
    const READ_LAG: Duration = Duration::ZERO;

    fn create(self, _: &mut Flawed, _: &str) -> Result<Progress<Self>> {
        fs::write(path_of(&self.name)?, "")?;
        Ok(object(&self.name).into())
    }

    fn read(_: &mut Flawed, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        load(&prior.id)
    }

    fn find(_: &mut Flawed, config: &Draft, _: Option<&str>) -> Result<Option<Object<Self>>> {
        load(&config.require::<String>("name")?)
    }

    fn delete(_: &mut Flawed, prior: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        fs::remove_file(path_of(&prior.id)?)?;
        Ok(Progress::done())
    }

    fn diff(
        _: &mut Flawed,
        config: &Draft,
        _: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        diff.identity = config.known("name")?;
        Ok(())
    }

    fn list(driver: &mut Flawed, filter: &Draft, _: Option<&str>) -> Result<Listing<Listed<Self>>> {
        let name: String = filter.require("name")?;
        let found = match driver.flaw {
            Flaw::UnlistedObject => None,
            Flaw::ListsDeleted => Some(object(&name)),
            _ => load(&name)?,
        };
        let mut listed = found.map(Listed::from);
        if let Some(listed) = &mut listed
            && driver.flaw == Flaw::WrongListedConfig
        {
            listed.config = Some(json!({ "name": "another" }));
        }
        Ok(Listing::new(listed.into_iter().collect(), None))
    }

    fn read_many(
        driver: &mut Flawed,
        selectors: Vec<Selector<Self>>,
    ) -> Result<Vec<Result<Option<Object<Self>>>>> {
        let mut results = Vec::new();
        for selector in selectors {
            results.push(match selector {
                Selector::Recorded(prior) => load(&prior.id),
                Selector::ByConfig { config, .. } => Self::find(driver, &config, None),
                Selector::ById { id, .. } => load(&id),
            });
        }
        if driver.flaw == Flaw::ReversedReads {
            results.reverse();
        }
        Ok(results)
    }

    fn diff_many(
        driver: &mut Flawed,
        requests: &mut [DiffRequest<Self>],
    ) -> Result<Vec<Result<()>>> {
        let mut results = Vec::new();
        for request in requests {
            if driver.flaw == Flaw::BatchSkipsDiff {
                results.push(Ok(()));
            } else {
                results.push(Self::diff(driver, &request.config, None, &mut request.diff));
            }
        }
        Ok(results)
    }
}
