//! Decides which element of a live list stands for which element of the config's.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use caisson_sdk::pair_up;
use serde_json::Value;

use super::list_kind::ListKind;
use super::spelling;
use super::spot::{Spot, element_name};
use super::view::Viewer;

/// Trying each element with each other is given up beyond this many pairs. The cheaper ways may
/// pair badly, which can show a false difference but cannot hide one.
const MOST_TRIALS: usize = 250_000;

/// Returns, for each element of the config, the position of its partner in `live`.
pub(super) fn pair_elements(
    viewer: &Viewer,
    spot: &Spot,
    kind: ListKind,
    config: &[Value],
    live: &[Value],
) -> Vec<Option<usize>> {
    let fits = |wanted: &Value, found: &Value| viewer.fits(spot, wanted, found);
    if kind == ListKind::Ordered
        && config.len() == live.len()
        && config
            .iter()
            .zip(live)
            .all(|(left, right)| fits(left, right))
    {
        return (0..config.len()).map(Some).collect();
    }

    let mut pairing = Pairing {
        config,
        live,
        partners: vec![None; config.len()],
        is_taken: vec![false; live.len()],
    };
    pairing.pair_by_text(|element| Some(element.to_string()));
    if kind.has_keys() {
        pairing.pair_by_text(|element| element_name(element).map(str::to_owned));
    }
    if pairing.count_trials() > MOST_TRIALS {
        pairing.pair_by_text(|element| shared_scalars(config, element));
    }
    if pairing.count_trials() <= MOST_TRIALS {
        pairing.pair_fitting(&fits);
        if !kind.has_keys() {
            pairing.pair_most_alike(&spot.element(&Value::Null));
        }
    }
    if !kind.has_keys() {
        pairing.pair_in_order();
    }
    pairing.partners
}

struct Pairing<'v> {
    config: &'v [Value],
    live: &'v [Value],
    partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl Pairing<'_> {
    /// Returns the positions of the elements without a partner, in the config and in the live list.
    fn rest(&self) -> (Vec<usize>, Vec<usize>) {
        let config = (0..self.config.len()).filter(|&at| self.partners[at].is_none());
        let live = (0..self.live.len()).filter(|&at| !self.is_taken[at]);
        (config.collect(), live.collect())
    }

    fn count_trials(&self) -> usize {
        let (config_rest, live_rest) = self.rest();
        config_rest.len().saturating_mul(live_rest.len())
    }

    fn pair(&mut self, config_index: usize, live_index: usize) {
        self.partners[config_index] = Some(live_index);
        self.is_taken[live_index] = true;
    }

    fn pair_by_text(&mut self, text_of: impl Fn(&Value) -> Option<String>) {
        let (config_rest, live_rest) = self.rest();
        let mut waiting = BTreeMap::<_, VecDeque<_>>::new();
        for at in live_rest {
            if let Some(text) = text_of(&self.live[at]) {
                waiting.entry(text).or_default().push_back(at);
            }
        }
        for index in config_rest {
            if let Some(text) = text_of(&self.config[index])
                && let Some(at) = waiting.get_mut(&text).and_then(VecDeque::pop_front)
            {
                self.pair(index, at);
            }
        }
    }

    /// Pairs as many elements as possible with one that they fit.
    fn pair_fitting(&mut self, fits: &dyn Fn(&Value, &Value) -> bool) {
        let (config_rest, live_rest) = self.rest();
        let partners = pair_up(config_rest.len(), live_rest.len(), |left, right| {
            fits(
                &self.config[config_rest[left]],
                &self.live[live_rest[right]],
            )
        });
        for (index, partner) in config_rest.into_iter().zip(partners) {
            if let Some(right) = partner {
                self.pair(index, live_rest[right]);
            }
        }
    }

    /// Pairs the elements that differ, so that each gap is as small as it can be.
    fn pair_most_alike(&mut self, element: &Spot) {
        let (config_rest, live_rest) = self.rest();
        let mut scored = Vec::new();
        for &index in &config_rest {
            for &at in &live_rest {
                let (wanted, found) = (&self.config[index], &self.live[at]);
                let name = element_name(wanted);
                let has_same_name = name.is_some() && name == element_name(found);
                let score = similarity(element, wanted, found);
                if score > 0 {
                    scored.push((Reverse((has_same_name, score)), index, at));
                }
            }
        }
        scored.sort_unstable();
        for (_, index, at) in scored {
            if self.partners[index].is_none() && !self.is_taken[at] {
                self.pair(index, at);
            }
        }
    }

    /// If as many are left on each side, AWS may have respelt them beyond recognition.
    fn pair_in_order(&mut self) {
        let (config_rest, live_rest) = self.rest();
        if config_rest.len() == live_rest.len() {
            for (index, at) in config_rest.into_iter().zip(live_rest) {
                self.pair(index, at);
            }
        }
    }
}

/// Returns the element's values for the scalar fields that the config's first element has.
fn shared_scalars(config: &[Value], element: &Value) -> Option<String> {
    let mut texts = Vec::new();
    for (key, value) in config.first()?.as_object()? {
        if spelling::scalar_text(value).is_some() {
            texts.push(spelling::scalar_text(&element[key]));
        }
    }
    Some(format!("{texts:?}"))
}

/// Scores the leaves that two elements share.
fn similarity(spot: &Spot, config: &Value, live: &Value) -> usize {
    match (config, live) {
        (Value::Null, _) | (_, Value::Null) => 0,
        (Value::Object(fields), _) => fields
            .iter()
            .map(|(key, wanted)| similarity(spot, wanted, &live[key]))
            .sum(),
        (Value::Array(wanted), Value::Array(found)) => wanted
            .iter()
            .zip(found)
            .map(|(wanted, found)| similarity(spot, wanted, found))
            .sum(),
        _ if spelling::are_same_scalars(&spot.place, config, live) => 3,
        _ => match spelling::likeness(spot, config, live) {
            likeness if likeness.is_close() => 2,
            likeness if likeness.is_alike() => 1,
            _ => 0,
        },
    }
}
