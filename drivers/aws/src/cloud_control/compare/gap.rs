//! One way in which a live object departs from a config, after the rules have had their say.

use caisson_sdk::Path;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use super::spot::Spot;
use super::values::normal_form;

#[derive(Debug, Clone)]
pub(super) struct Gap {
    pub(super) path: Path,
    /// Stands for the spot alone.
    pub(super) spot: Digest,
    /// Stands for the spot together with both of the values.
    pub(super) digest: Digest,
    pub(super) likeness: Likeness,
    /// No update can close the gap.
    pub(super) is_fixed: bool,
    /// The memory knows this gap as AWS's way to show the config's value, so it is no difference.
    pub(super) is_remembered: bool,
}

/// How likely it is that the live value is only AWS's way to show the config's. The less likely it
/// is, the more evidence it takes to remember the gap.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    /// The elements are the same, in another order.
    Reordered,
    /// The texts differ only in case, spacing or punctuation.
    Respelt,
    /// AWS shows nothing.
    Absent,
    /// AWS shows none of a list's elements. That is seldom a habit, and mostly a removal by hand.
    AbsentList,
    /// One value extends the other, or is an ARN that the other might name.
    Plausible,
    Unrelated,
    /// No respelling explains it: another number, the opposite flag, a missing element, or a
    /// policy that differs.
    Contradicting,
}

/// A short hash. The memory holds these and no values, because a value may be secret.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Digest(String);

impl Digest {
    pub(super) fn of(text: &str) -> Self {
        Self(hex::encode(&Sha256::digest(text)[..12]))
    }
}

impl Gap {
    pub(super) fn new(spot: &Spot, config: &Value, live: &Value, likeness: Likeness) -> Self {
        let wanted = super::values::without_write_only(spot, config);
        let values = format!(
            "{} {}",
            normal_form(&spot.place, &wanted),
            normal_form(&spot.place, live)
        );
        let likeness = likeness
            .unless_policy(spot, config)
            .unless_policy(spot, live);
        Self {
            is_fixed: spot.holds_fixed(config) || spot.holds_fixed(live),
            ..Self::described(spot, "value", &values, likeness)
        }
    }

    /// Makes a gap that is not between two values. `aspect` says what differs, and `detail` how.
    pub(super) fn described(spot: &Spot, aspect: &str, detail: &str, likeness: Likeness) -> Self {
        let trail = format!("{} {aspect}", spot.trail);
        Self {
            path: spot.path.clone(),
            spot: Digest::of(&trail),
            digest: Digest::of(&format!("{trail} {detail}")),
            likeness,
            is_fixed: spot.is_fixed(),
            is_remembered: false,
        }
    }
}

impl Likeness {
    /// The rules know every spelling of a policy. So a gap in one, or in which ones are attached,
    /// changes who may do what.
    pub(super) fn unless_policy(self, spot: &Spot, value: &Value) -> Self {
        let is_attachment = spot.name.ends_with("PolicyArns") && !value.is_null();
        if is_attachment || super::documents::holds_policy(value) {
            return Self::Contradicting;
        }
        self
    }

    /// Returns whether the look of the two values suggests that they mean the same.
    pub(super) fn is_alike(self) -> bool {
        !matches!(
            self,
            Self::AbsentList | Self::Unrelated | Self::Contradicting
        )
    }

    pub(super) fn is_close(self) -> bool {
        matches!(self, Self::Reordered | Self::Respelt)
    }
}
