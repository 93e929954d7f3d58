//! Compares the elements of two lists, and their order.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::gap::{Gap, Likeness};
use super::list_kind::ListKind;
use super::pairing::pair_elements;
use super::spot::{Spot, element_name};
use super::values;
use super::view::{Viewer, addition_likeness};

/// An element of the list to report.
struct SeenElement {
    value: Value,
    config_index: Option<usize>,
    live_index: Option<usize>,
}

impl Viewer<'_> {
    pub(super) fn view_list(&mut self, spot: &Spot, config: &[Value], live: &[Value]) -> Value {
        let kind = ListKind::of(spot, config, live);
        let live = elements_to_compare(spot, kind, config, live);
        if live.is_empty() {
            return self.view_absent_list(spot, config);
        }
        let partners = pair_elements(self, spot, kind, config, &live);
        let mut seen = self.view_declared(spot, config, &live, &partners);
        let mut added = Vec::new();
        if kind != ListKind::Attributes {
            added = self.view_added(spot, &live, &partners, &mut seen);
        }
        if kind == ListKind::Ordered && !self.is_order_accepted(spot, &seen, &added) {
            seen.sort_by_key(|element| element.live_index);
        }
        seen.into_iter().map(|element| element.value).collect()
    }

    fn view_absent_list(&mut self, spot: &Spot, config: &[Value]) -> Value {
        let wanted = Value::from(config);
        if config.iter().all(|it| self.is_unreadable(spot, it)) {
            return wanted;
        }
        self.view_gap(spot, &wanted, &Value::Null, Likeness::AbsentList)
    }

    /// Returns whether an element of the list holds nothing but what a read never shows.
    pub(super) fn is_unreadable(&self, list: &Spot, element: &Value) -> bool {
        list.element(element).holds_write_only(element) && self.fits(list, element, &Value::Null)
    }

    fn view_declared(
        &mut self,
        spot: &Spot,
        config: &[Value],
        live: &[Value],
        partners: &[Option<usize>],
    ) -> Vec<SeenElement> {
        let mut seen = Vec::new();
        for (index, (wanted, partner)) in config.iter().zip(partners).enumerate() {
            let element = spot.element(wanted);
            let value = match partner {
                Some(at) if wanted.is_null() => values::writable(&element, &live[*at]),
                Some(at) => self.view(&element, wanted, &live[*at], None),
                None if wanted.is_null() => continue,
                None => {
                    // AWS may keep only one of two equal elements. Any other loss is real.
                    let mut likeness = Likeness::Contradicting;
                    if live.iter().any(|found| self.fits(spot, wanted, found)) {
                        likeness = Likeness::Plausible;
                    }
                    self.view_gap(&element, wanted, &Value::Null, likeness)
                }
            };
            if !value.is_null() {
                seen.push(SeenElement {
                    value,
                    config_index: Some(index),
                    live_index: *partner,
                });
            }
        }
        seen
    }

    /// Notes the live elements that the config lacks, and returns the position and the gap of each.
    fn view_added(
        &mut self,
        spot: &Spot,
        live: &[Value],
        partners: &[Option<usize>],
        seen: &mut Vec<SeenElement>,
    ) -> Vec<(usize, Gap)> {
        let taken: BTreeSet<_> = partners.iter().flatten().collect();
        let mut copies = BTreeMap::<String, usize>::new();
        let mut added = Vec::new();
        for (index, found) in live.iter().enumerate() {
            if taken.contains(&index) {
                continue;
            }
            let element = spot.element(found);
            let value = values::writable(&element, found);
            // The count keeps a second copy of a remembered element from passing for the first.
            let text = values::normal_form(&element.place, &value).to_string();
            let count = copies.entry(text.clone()).or_default();
            *count += 1;
            let detail = format!("{count} {text}");
            let likeness = addition_likeness(&element).unless_policy(&element, &value);
            let gap = Gap {
                is_fixed: element.holds_fixed(&value),
                ..Gap::described(&element, "added", &detail, likeness)
            };
            if !self.note(gap.clone()) {
                seen.push(SeenElement {
                    value,
                    config_index: None,
                    live_index: Some(index),
                });
            }
            added.push((index, gap));
        }
        added
    }

    /// Notes any gap in a list's order, and returns whether the config's order stands.
    fn is_order_accepted(
        &mut self,
        spot: &Spot,
        seen: &[SeenElement],
        added: &[(usize, Gap)],
    ) -> bool {
        let mut declared = Vec::new();
        for element in seen {
            if let (Some(live_index), Some(index)) = (element.live_index, element.config_index) {
                declared.push((live_index, index));
            }
        }
        declared.sort_unstable();
        let order: Vec<_> = declared.iter().map(|(_, index)| index).collect();

        let mut is_accepted = true;
        if !order.is_sorted() {
            let detail = format!("{order:?}");
            is_accepted &= self.note(Gap::described(spot, "order", &detail, Likeness::Reordered));
        }
        // The elements that AWS adds have their places in the order too.
        if !added.is_empty() {
            let places: Vec<_> = added.iter().map(|(at, gap)| (at, &gap.digest)).collect();
            let detail = serde_json::json!(places).to_string();
            is_accepted &= self.note(Gap::described(spot, "places", &detail, Likeness::Plausible));
        }
        is_accepted
    }
}

/// Leaves out the reserved tags, and sorts an unordered list so that two reads of it pair alike.
fn elements_to_compare(
    spot: &Spot,
    kind: ListKind,
    config: &[Value],
    live: &[Value],
) -> Vec<Value> {
    let mut elements = live.to_vec();
    if spot.is_tags() {
        elements.retain(|tag| {
            let key = element_name(tag);
            !key.is_some_and(values::is_reserved_tag)
                || config.iter().any(|wanted| element_name(wanted) == key)
        });
    }
    if kind != ListKind::Ordered {
        let items = spot.place.items();
        elements.sort_by_cached_key(|it| values::normal_form(&items, it).to_string());
    }
    elements
}
