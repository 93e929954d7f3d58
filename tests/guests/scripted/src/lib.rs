//! A driver whose one type is a tree of stacks, scripted by files in the folder `world`.
//!
//! | File | Effect |
//! |---|---|
//! | `script.json` | A [`Script`] |
//! | `retained/NAME` | Made and removed by the steps of a lock, one step a call |
//! | `hold` | After its first step, a create, lock or rollback stays pending |
//! | `fail` | After its first step, a lock or rollback fails |

mod script;

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use caisson_sdk::change_sets::Page;
use caisson_sdk::marks::{secret, write_only};
use caisson_sdk::retention::Step;
use caisson_sdk::{
    ChangeSets, Draft, Driver, Empty, Error, Object, Prior, Progress, Resource, Result, Retention,
    Type, log,
};
use schemars::JsonSchema;
use script::Script;
use serde::{Deserialize, Serialize};

caisson_sdk::export_driver!(Trees: change_sets, retention);

struct Trees {
    /// This counts how often the instance has described each change set.
    looks: BTreeMap<String, usize>,
}

impl Driver for Trees {
    type Config = Empty;

    const NAME: &str = "trees";
    const SUMMARY: &str = "Scripted trees of stacks.";

    fn types() -> Vec<Type<Self>> {
        vec![Type::of::<Stack>()]
    }

    fn configure(_: Empty) -> Result<Self> {
        Ok(Self {
            looks: BTreeMap::new(),
        })
    }

    fn target(&mut self) -> Result<String> {
        Ok(Script::read()?.target)
    }
}

/// A tree of stacks.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Stack {
    #[schemars(transform = secret, transform = write_only)]
    password: Option<String>,
}

impl Resource for Stack {
    type Driver = Trees;
    type Outputs = Empty;

    const NAME: &str = "stack";

    fn create(self, _: &mut Trees, _: &str) -> Result<Progress<Self>> {
        if fs::exists("world/hold")? {
            return Work {
                retain: true,
                files: vec!["world/retained/half-made".to_owned()],
            }
            .advance();
        }
        Ok(Object::new("tree", self, Empty {}).into())
    }

    fn read(_: &mut Trees, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        match Script::read()?.read.as_str() {
            "trap" => panic!("scripted to trap"),
            "hang" => std::thread::sleep(Duration::from_secs(3600)),
            _ => {}
        }
        Ok(Some(Object::new(
            prior.id,
            Self { password: None },
            Empty {},
        )))
    }

    fn find(_: &mut Trees, _: &Draft, _: Option<&str>) -> Result<Option<Object<Self>>> {
        Ok(None)
    }

    fn delete(_: &mut Trees, _: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        Ok(Progress::done())
    }

    fn poll(_: &mut Trees, operation: &str) -> Result<Progress<Self>> {
        if fs::exists("world/fail")? {
            return Err(Error::other("scripted to fail"));
        }
        if fs::exists("world/hold")? {
            return Ok(Progress::pending(operation, Duration::ZERO));
        }
        serde_json::from_str::<Work>(operation)?.advance()
    }
}

impl ChangeSets for Trees {
    type Stack = Stack;

    fn start(&mut self, _: Prior<Stack>, _: &str) -> Result<Vec<String>> {
        Ok(vec!["root".to_owned()])
    }

    fn describe(&mut self, change_set: &str, page: Option<&str>) -> Result<Page> {
        let name = page.unwrap_or(change_set);
        let looks = self.looks.entry(name.to_owned()).or_default();
        *looks += 1;
        Script::read()?.page(name, *looks)
    }

    fn clean_up(&mut self, _: Prior<Stack>, roots: &[String], keep: bool) -> Result<()> {
        log::debug(format!(
            "{} {}",
            if keep { "keeping" } else { "deleting" },
            roots.join(",")
        ));
        if Script::read()?.clean_up_fails {
            Err(Error::other("an old change set cannot be deleted"))
        } else {
            Ok(())
        }
    }
}

impl Retention for Trees {
    type Stack = Stack;

    fn plan(&mut self, _: Prior<Stack>) -> Result<Vec<Step>> {
        let step = |entry: Vec<String>| Step {
            data: format!("world/retained/{}", entry.join(".")),
            summary: "retain".to_owned(),
            entry,
        };
        let steps = Script::read()?.stateful.into_iter().map(step);
        Ok(steps
            .filter(|step| fs::metadata(&step.data).is_err())
            .collect())
    }

    fn retain(&mut self, _: Prior<Stack>, steps: &[Step], _: &str) -> Result<Progress<Stack>> {
        Work {
            retain: true,
            files: steps.iter().map(|step| step.data.clone()).collect(),
        }
        .advance()
    }

    fn release(&mut self, _: Prior<Stack>, steps: &[Step], _: &str) -> Result<Progress<Stack>> {
        Work {
            retain: false,
            files: steps.iter().map(|step| step.data.clone()).collect(),
        }
        .advance()
    }
}

/// The steps that are left.
#[derive(Serialize, Deserialize)]
struct Work {
    retain: bool,
    files: Vec<String>,
}

impl Work {
    fn advance(mut self) -> Result<Progress<Stack>> {
        let Some(file) = self.files.pop() else {
            return Ok(Progress::done());
        };
        if self.retain {
            fs::create_dir_all("world/retained")?;
            fs::write(file, "")?;
        } else if fs::exists(&file)? {
            fs::remove_file(file)?;
        }
        Ok(Progress::pending(
            serde_json::to_string(&self)?,
            Duration::ZERO,
        ))
    }
}
