//! The `random` driver: values that are drawn once and then live in state.

mod draw;
mod password;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use caisson_sdk::marks::force_new;
use caisson_sdk::{
    Diff, Draft, Driver, Empty, Error, Object, Prior, Progress, Resource, Result, Type,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::password::Password;

caisson_sdk::export_driver!(Random);

struct Random;

impl Driver for Random {
    type Config = Empty;

    const NAME: &str = "random";
    const SUMMARY: &str = "Random values that are drawn once and kept in state.";

    fn types() -> Vec<Type<Self>> {
        vec![
            Type::of::<Id>(),
            Type::of::<Password>(),
            Type::of::<Uuid>(),
            Type::of::<Integer>(),
        ]
    }

    fn configure(_: Empty) -> Result<Self> {
        Ok(Self)
    }

    fn target(&mut self) -> Result<String> {
        Ok("state".into())
    }
}

/// Any values. A change in them draws a new result.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = force_new)]
struct Keepers(BTreeMap<String, Value>);

/// Implements the calls of a type whose objects exist only in state.
macro_rules! lives_in_state {
    () => {
        type Driver = Random;

        fn read(_: &mut Random, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
            Ok(Some(prior.into_object()))
        }

        fn find(_: &mut Random, _: &Draft, _: Option<&str>) -> Result<Option<Object<Self>>> {
            Ok(None)
        }

        fn delete(_: &mut Random, _: Prior<Self>, _: &str) -> Result<Progress<Self>> {
            Ok(Progress::done())
        }
    };
}
pub(crate) use lives_in_state;

/// Random bytes, for a name that must be unique. The `id` is the same as `hex`.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Id {
    /// How many bytes to draw.
    #[schemars(range(min = 1, max = 1024), transform = force_new)]
    bytes: u16,
    #[serde(default)]
    keepers: Keepers,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct IdOutputs {
    /// The bytes in lower-case hexadecimal.
    hex: String,
}

impl Resource for Id {
    type Outputs = IdOutputs;
    const NAME: &str = "id";
    lives_in_state!();

    fn create(self, _: &mut Random, _: &str) -> Result<Progress<Self>> {
        let hex = draw::hex(self.bytes.into())?;
        Ok(Object::new(hex.clone(), self, IdOutputs { hex }).into())
    }
}

/// A version 4 UUID. The `id` is the same as `result`.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Uuid {
    #[serde(default)]
    keepers: Keepers,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct UuidOutputs {
    /// The UUID, in lower case with hyphens.
    result: String,
}

impl Resource for Uuid {
    type Outputs = UuidOutputs;
    const NAME: &str = "uuid";
    lives_in_state!();

    fn create(self, _: &mut Random, _: &str) -> Result<Progress<Self>> {
        let result = draw::uuid()?;
        Ok(Object::new(result.clone(), self, UuidOutputs { result }).into())
    }
}

/// A whole number in a range. The `id` is unrelated to it, since two draws may well be equal.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Integer {
    /// The lowest possible result.
    #[schemars(transform = force_new)]
    min: i64,
    /// The highest possible result.
    #[schemars(transform = force_new)]
    max: i64,
    #[serde(default)]
    keepers: Keepers,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct IntegerOutputs {
    /// The number.
    result: i64,
}

impl Integer {
    fn check(min: i64, max: i64) -> Result<()> {
        if min <= max {
            Ok(())
        } else {
            Err(Error::invalid("`max` must not be less than `min`").at("max"))
        }
    }
}

impl Resource for Integer {
    type Outputs = IntegerOutputs;
    const NAME: &str = "integer";
    lives_in_state!();

    fn diff(_: &mut Random, config: &Draft, _: Option<&Prior<Self>>, _: &mut Diff) -> Result<()> {
        config
            .known("min")?
            .zip(config.known("max")?)
            .map_or(Ok(()), |(min, max)| Self::check(min, max))
    }

    fn create(self, _: &mut Random, _: &str) -> Result<Progress<Self>> {
        Self::check(self.min, self.max)?;
        let result = self
            .min
            .wrapping_add_unsigned(draw::up_to(self.max.abs_diff(self.min))?);
        Ok(Object::new(draw::hex(8)?, self, IntegerOutputs { result }).into())
    }
}
