//! `random.password`.

use std::collections::BTreeSet;

use caisson_sdk::marks::{force_new, secret};
use caisson_sdk::{Diff, Draft, Error, Field, Object, Prior, Progress, Resource, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Keepers, Random, draw, lives_in_state};

const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const DIGITS: &str = "0123456789";
const SPECIAL: &str = "!@#$%&*()-_=+[]{}<>:?";

/// A password. By default it has only ASCII letters and digits, which need no quoting in a URL or a
/// shell. The `id` is unrelated to it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Password {
    /// How many characters. By default each adds almost 6 bits.
    #[schemars(range(min = 1, max = 4096), transform = force_new)]
    length: u16,
    /// Whether to use `a` to `z`.
    #[serde(default = "yes")]
    #[schemars(transform = force_new)]
    lower: bool,
    /// Whether to use `A` to `Z`.
    #[serde(default = "yes")]
    #[schemars(transform = force_new)]
    upper: bool,
    /// Whether to use `0` to `9`.
    #[serde(default = "yes")]
    #[schemars(transform = force_new)]
    numeric: bool,
    /// Whether to use `specialCharacters`.
    #[serde(default)]
    #[schemars(transform = force_new)]
    special: bool,
    /// The characters that count as special.
    #[serde(default = "default_special_characters")]
    #[schemars(transform = force_new)]
    special_characters: String,
    /// The fewest lower-case letters.
    #[serde(default)]
    #[schemars(range(max = 4096), transform = force_new)]
    min_lower: u16,
    /// The fewest upper-case letters.
    #[serde(default)]
    #[schemars(range(max = 4096), transform = force_new)]
    min_upper: u16,
    /// The fewest digits.
    #[serde(default)]
    #[schemars(range(max = 4096), transform = force_new)]
    min_numeric: u16,
    /// The fewest special characters.
    #[serde(default)]
    #[schemars(range(max = 4096), transform = force_new)]
    min_special: u16,
    /// A password to keep in place of a drawn one. Removing this later keeps the password.
    #[schemars(transform = secret, transform = force_new)]
    existing: Option<String>,
    #[serde(default)]
    keepers: Keepers,
}

fn yes() -> bool {
    true
}

fn default_special_characters() -> String {
    SPECIAL.to_owned()
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct PasswordOutputs {
    /// The password.
    #[schemars(transform = secret)]
    result: String,
}

/// One class of characters, with the names of the two fields that govern it.
struct Class<'p> {
    switch_field: &'static str,
    minimum_field: &'static str,
    is_used: bool,
    minimum: u16,
    characters: &'p str,
}

impl Resource for Password {
    type Outputs = PasswordOutputs;
    const NAME: &str = "password";
    // This is the only way to see a replace that no field calls for, such as that of `--replace`.
    const REHEARSES_REPLACE: bool = true;
    lives_in_state!();

    fn diff(
        _: &mut Random,
        config: &Draft,
        prior: Option<&Prior<Self>>,
        diff: &mut Diff,
    ) -> Result<()> {
        if let Some(password) = config.complete::<Self>()? {
            password.check_classes()?;
        }
        let existing: String = match config.field("existing")? {
            Field::Known(existing) => existing,
            Field::Unknown => return Ok(()),
            Field::Unset => {
                diff.ignore("existing");
                return Ok(());
            }
        };
        check_existing(&existing)?;
        let Some(prior) = prior else {
            diff.output("result", existing);
            return Ok(());
        };
        if diff.touches("existing") && existing != prior.outputs.result {
            return Ok(());
        }
        diff.ignore("existing");
        let mut changes = diff.changes.iter();
        if diff.is_last_check || changes.any(|change| config.is_known(change.path.clone())) {
            let message = "`existing` would be used again by the replace; remove it to draw a new \
                           password";
            return Err(Error::invalid(message).at("existing"));
        }
        Ok(())
    }

    fn create(self, _: &mut Random, _: &str) -> Result<Progress<Self>> {
        let result = match &self.existing {
            Some(existing) => check_existing(existing).map(|()| existing.clone())?,
            None => self.draw()?,
        };
        Ok(Object::new(draw::hex(8)?, self, PasswordOutputs { result }).into())
    }

    /// No id could find a password, so it comes from the config, and `id` is only a name for it.
    fn import(_: &mut Random, id: &str, config: &Draft) -> Result<Option<Object<Self>>> {
        let Some(password) = config.complete::<Self>()? else {
            let message = "it cannot be imported while a part of its config is unknown; remove \
                           `import`, since `existing` alone keeps the password too";
            return Err(Error::invalid(message));
        };
        match password.existing.clone() {
            Some(result) if !id.contains(&result) => {
                Ok(Some(Object::new(id, password, PasswordOutputs { result })))
            }
            _ => Err(Error::invalid(
                "`import` takes an id, which is shown and stored in the clear, and not the \
                 password; give the password as `existing` in the config, from a secret variable, \
                 and write any other name after `import`",
            )),
        }
    }
}

/// Refuses what is most likely a slip, since it would change the password wherever that is used.
fn check_existing(existing: &str) -> Result<()> {
    let problem = if existing.is_empty() {
        "is empty; check the variable or value that it comes from"
    } else if existing.contains(|character: char| character.is_control() || character == '\u{feff}')
    {
        "holds a line break or another invisible character; if it was read from a file, pass it \
         through `trimspace`"
    } else {
        return Ok(());
    };
    Err(Error::invalid(format!("`existing` {problem}")).at("existing"))
}

impl Password {
    fn classes(&self) -> [Class<'_>; 4] {
        let class = |switch_field, minimum_field, is_used, minimum, characters| Class {
            switch_field,
            minimum_field,
            is_used,
            minimum,
            characters,
        };
        let special = self.special_characters.as_str();
        [
            class("lower", "minLower", self.lower, self.min_lower, LOWER),
            class("upper", "minUpper", self.upper, self.min_upper, UPPER),
            class(
                "numeric",
                "minNumeric",
                self.numeric,
                self.min_numeric,
                DIGITS,
            ),
            class(
                "special",
                "minSpecial",
                self.special,
                self.min_special,
                special,
            ),
        ]
    }

    fn check_classes(&self) -> Result<()> {
        let refuse = |field: &str, problem: &str| {
            Err(Error::invalid(format!("`{field}` {problem}")).at(field))
        };
        let special = &self.special_characters;
        if special.is_empty() || special.contains(char::is_control) {
            let problem = "must hold at least one character, and no control character";
            return refuse("specialCharacters", problem);
        }
        if special != SPECIAL && !self.special {
            return refuse("specialCharacters", "needs `special: true`");
        }
        let mut needed = 0;
        for class in self.classes() {
            if class.minimum > 0 && !class.is_used {
                let problem = format!("needs `{}: true`", class.switch_field);
                return refuse(class.minimum_field, &problem);
            }
            needed += u32::from(class.minimum);
        }
        if needed > self.length.into() {
            let problem = format!("must be at least {needed}, which is the sum of the minimums");
            return refuse("length", &problem);
        }
        if self.classes().iter().all(|class| !class.is_used) {
            return Err(Error::invalid(
                "one of `lower`, `upper`, `numeric` and `special` must be true",
            ));
        }
        Ok(())
    }

    fn draw(&self) -> Result<String> {
        self.check_classes()?;
        let (mut drawn, mut usable) = (Vec::new(), String::new());
        for class in self.classes() {
            let alphabet = distinct(class.characters);
            for _ in 0..class.minimum {
                drawn.push(draw::character(&alphabet)?);
            }
            if class.is_used {
                usable += class.characters;
            }
        }
        let alphabet = distinct(&usable);
        while drawn.len() < self.length.into() {
            drawn.push(draw::character(&alphabet)?);
        }
        draw::shuffle(&mut drawn)?;
        Ok(drawn.into_iter().collect())
    }
}

/// A character that is listed twice must be no more likely than the others.
fn distinct(characters: &str) -> Vec<char> {
    Vec::from_iter(BTreeSet::from_iter(characters.chars()))
}
