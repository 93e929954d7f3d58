//! Why a file cannot be decrypted, and the words for it.

use caisson_model::values::{Obstacle, ObstacleKind};

use crate::age::Identity;
use crate::keys::{KEY_FILE_VARIABLE, KEY_VARIABLE, Keys, usual_key_file};

const WITHOUT_DECRYPTING: &str =
    "give Caisson the output of `sops decrypt`, or pass the value in a secret variable";

pub(crate) enum Fault {
    NoKey,
    NoRecipients,
    /// The file needs keys of these kinds, which Caisson cannot use.
    OtherKinds(Vec<&'static str>),
    /// The user's keys open fewer key groups than are needed. The recipients are those of the rest.
    WrongKey {
        recipients: Vec<String>,
        opened: usize,
        needed: usize,
    },
    /// The value at this path was decrypted, and is of no type that Caisson has.
    UnusableValue(String),
    /// The number is the offset in the file at which it shows.
    Altered(Alteration, u32),
}

/// Where there is a text, it is the path of a value.
pub(crate) enum Alteration {
    DataKey,
    Mac,
    Value(String),
    NotEncrypted(String),
    RepeatedKey(String),
    ExtraDocument,
    StrayLine,
}

impl Fault {
    pub(crate) fn into_obstacle(self, file: &str, keys: &Keys) -> Obstacle {
        match self {
            Self::NoKey => no_key(file, keys),
            Self::NoRecipients => Obstacle::new(
                ObstacleKind::Unavailable,
                format!("the `sops` records of `{file}` name no recipient"),
                format!("restore the file, {WITHOUT_DECRYPTING}"),
            ),
            Self::OtherKinds(kinds) => Obstacle::new(
                ObstacleKind::Unavailable,
                format!(
                    "`{file}` is encrypted for {}, and Caisson can use only ordinary age keys",
                    kinds.join(" and ")
                ),
                "add one with `sops rotate --in-place --add-age RECIPIENT FILE`, or pipe the \
                 output of `sops decrypt FILE` into `-f -`",
            ),
            Self::WrongKey {
                recipients,
                opened,
                needed,
            } => {
                let shortfall = if needed == 1 {
                    format!("none of your age keys opens `{file}`")
                } else {
                    format!("`{file}` needs {needed} key groups, and your age keys open {opened}")
                };
                wrong_key(&shortfall, &recipients, keys)
            }
            Self::UnusableValue(path) => Obstacle::new(
                ObstacleKind::Unavailable,
                format!("`{path}` in `{file}` is binary data, infinity or NaN"),
                "encrypt it as text, such as base64",
            ),
            Self::Altered(alteration, offset) => Obstacle::new(
                match alteration {
                    Alteration::ExtraDocument => ObstacleKind::PlainDocument { offset },
                    _ => ObstacleKind::Altered { offset },
                },
                format!(
                    "`{file}` was altered after SOPS encrypted it: {}",
                    alteration.describe()
                ),
                "restore the file, and make the change with `sops edit`. If you trust it as it \
                 is, `sops edit --ignore-mac` may be able to open it and save it anew",
            ),
        }
    }
}

impl Alteration {
    fn describe(&self) -> String {
        match self {
            Self::DataKey => "its data key is damaged".to_owned(),
            Self::Mac => "its MAC does not match its values".to_owned(),
            Self::Value(path) => {
                format!("`{path}` fails its MAC check, so it was changed, moved or renamed")
            }
            Self::NotEncrypted(path) => format!("`{path}` should be encrypted, and is not"),
            Self::RepeatedKey(path) => format!("`{path}` is written twice"),
            Self::ExtraDocument => "it has a document that no MAC covers".to_owned(),
            Self::StrayLine => "it has a line with no `=`".to_owned(),
        }
    }
}

fn no_key(file: &str, keys: &Keys) -> Obstacle {
    Obstacle::new(
        ObstacleKind::NoKey,
        with_problems(format!("there is no age key to decrypt `{file}`"), keys),
        format!(
            "put one in {}. Otherwise {WITHOUT_DECRYPTING}",
            places_for_keys()
        ),
    )
}

fn wrong_key(shortfall: &str, recipients: &[String], keys: &Keys) -> Obstacle {
    let own: Vec<_> = keys.identities.iter().map(Identity::recipient).collect();
    let reason = format!(
        "{shortfall}: it is for {}, and you have the key of {}",
        first_few(recipients),
        first_few(&own)
    );
    Obstacle::new(
        ObstacleKind::WrongKey,
        with_problems(reason, keys),
        format!(
            "put the right key in {}, or have someone who has it add yours with `sops updatekeys`",
            places_for_keys()
        ),
    )
}

fn with_problems(reason: String, keys: &Keys) -> String {
    if keys.problems.is_empty() {
        return reason;
    }
    format!("{reason} ({})", keys.problems.join("; "))
}

fn places_for_keys() -> String {
    let named = format!("{KEY_VARIABLE}, in the file that {KEY_FILE_VARIABLE} names");
    match usual_key_file() {
        Some(path) => format!("{named} or in {}", path.display()),
        None => named,
    }
}

fn first_few(public_keys: &[String]) -> String {
    const MOST_LISTED: usize = 3;
    if public_keys.len() <= MOST_LISTED {
        return public_keys.join(", ");
    }
    let listed = public_keys[..MOST_LISTED].join(", ");
    format!("{listed} and {} more", public_keys.len() - MOST_LISTED)
}
