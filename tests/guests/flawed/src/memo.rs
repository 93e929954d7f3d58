//! The type whose create can fail. Each object is a file that holds its text.

use std::fs;
use std::time::Duration;

use caisson_sdk::marks::force_new;
use caisson_sdk::{Diff, Draft, Empty, Error, Object, Prior, Progress, Resource, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::note::path_of;
use crate::{Flaw, Flawed};

/// A memo.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Memo {
    /// The name of its file.
    #[schemars(transform = force_new)]
    name: String,
    /// What it says. Only `create` refuses an empty text.
    #[schemars(transform = force_new)]
    text: String,
}

fn object(name: &str, text: &str) -> Object<Memo> {
    let memo = Memo {
        name: name.into(),
        text: text.into(),
    };
    Object::new(name, memo, Empty {})
}

fn load(name: &str) -> Result<Option<Object<Memo>>> {
    let path = path_of(name)?;
    if !fs::exists(&path)? {
        return Ok(None);
    }
    Ok(Some(object(name, &fs::read_to_string(path)?)))
}

fn store(name: &str, text: &str) -> Result<Object<Memo>> {
    fs::write(path_of(name)?, text)?;
    Ok(object(name, text))
}

/// Without a flaw, this error and the next do not declare their effect, like those of contract 0.1.
fn refuse_existing(existing: Object<Memo>, flaw: Flaw) -> Result<Progress<Memo>> {
    let error = Error::already_exists("the memo exists");
    Err(match flaw {
        Flaw::ClaimsExistingObject => error.leaving_behind(existing),
        Flaw::EmptiesExistingObject => {
            store(&existing.id, "")?;
            error.changed_nothing()
        }
        _ => error,
    })
}

fn refuse_empty(name: &str, flaw: Flaw) -> Result<Progress<Memo>> {
    let error = Error::invalid("a memo needs a text");
    Err(match flaw {
        Flaw::ReportsItsObject => error.leaving_behind(store(name, "")?),
        Flaw::DeniesItsObject => {
            store(name, "")?;
            error.changed_nothing()
        }
        Flaw::ReportsMissingObject => error.leaving_behind(object(name, "")),
        Flaw::ReportsAnotherObject => {
            store(name, "")?;
            error.leaving_behind(store("another", "")?)
        }
        _ => error,
    })
}

impl Resource for Memo {
    type Driver = Flawed;
    type Outputs = Empty;

    const NAME: &str = "memo";
    const UPSERT: bool = true;
    const READ_LAG: Duration = Duration::ZERO;

    fn create(self, driver: &mut Flawed, _: &str) -> Result<Progress<Self>> {
        if let Some(existing) = load(&self.name)? {
            return refuse_existing(existing, driver.flaw);
        }
        if self.text.is_empty() {
            return refuse_empty(&self.name, driver.flaw);
        }
        Ok(store(&self.name, &self.text)?.into())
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
}
