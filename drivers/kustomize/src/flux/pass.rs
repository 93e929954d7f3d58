//! Building every Kustomization once, from the starts down.

use std::collections::{BTreeMap, BTreeSet};

use caisson_common::data::{Failure, Text, budget, equals};
use caisson_common::flux::manifest::Manifest;
use caisson_common::types::Problem;

use super::controller::{Controller, Unit};
use super::known::{Group, Known, Surroundings, folder_of, full_name};
use super::starts::{Start, Starts};
use crate::paths;

const DEEPEST: usize = 64;
const MOST_KUSTOMIZATIONS: usize = 10_000;

#[derive(Default)]
pub(super) struct Pass {
    /// By the folder that their starts are in.
    pub(super) groups: BTreeMap<String, Group>,
    pub(super) files_used: BTreeSet<String>,
    /// Those of them that a Flux Kustomization has built objects from.
    files_applied: BTreeSet<String>,
    /// The positions of the starts that were built, and that a later one has turned out to produce
    /// or to leave out.
    pub(super) overtaken: BTreeSet<usize>,
    pub(super) problems: Vec<Problem>,
    /// The kustomizations among the starts that could not be built, each with a reason.
    pub(super) broken_starts: Vec<(String, Failure)>,
    pub(super) units: usize,
}

impl Pass {
    pub(super) fn run(starts: &Starts, known: &Known, controller: &mut Controller<'_>) -> Self {
        let mut pass = Self::default();
        let mut started: Vec<(usize, &Start)> = Vec::new();
        let mut left_out = Vec::new();
        for (position, start) in starts.list.iter().enumerate() {
            if pass.files_used.contains(&start.file) {
                continue;
            }
            if let Some(above) = start.kustomization_above(&pass.files_applied) {
                left_out.push((start, above));
                continue;
            }
            let folder = paths::parent(&start.file);
            if start.kustomization.is_none() {
                let built = &controller.build_folder(folder).built;
                let failure = built.failures.last().filter(|_| built.objects.is_empty());
                pass.broken_starts
                    .extend(failure.map(|failure| (start.file.clone(), failure.clone())));
            }
            let mut walk = Walk {
                controller,
                surroundings: known.around(folder),
                group: pass.groups.entry(folder.to_owned()).or_default(),
                files_used: BTreeSet::new(),
                files_applied: BTreeSet::new(),
                problems: &mut pass.problems,
                units: &mut pass.units,
                ancestors: Vec::new(),
            };
            walk.start(start);
            let (used, applied) = (walk.files_used, walk.files_applied);
            for (earlier_position, earlier) in &started {
                if used.contains(&earlier.file) || earlier.kustomization_above(&applied).is_some() {
                    pass.overtaken.insert(*earlier_position);
                }
            }
            if !used.is_empty() || start.kustomization.is_some() {
                started.push((position, start));
            }
            pass.files_used.extend(used);
            pass.files_applied.extend(applied);
        }
        pass.warn_of(&left_out);
        pass.broken_starts
            .retain(|(file, _)| !pass.files_used.contains(file));
        pass.groups.retain(|_, group| !group.starts.is_empty());
        pass
    }

    /// Each start comes with the kustomization that does not lead to it.
    fn warn_of(&mut self, left_out: &[(&Start, String)]) {
        for (start, above) in left_out {
            if let Some(kustomization) = &start.kustomization
                && !self.files_used.contains(&start.file)
            {
                let failure = Failure::new(format!(
                    "it is not built, since {above} does not lead to its file"
                ))
                .help("list it there; if it is applied in another way, name its file as a path")
                .within(&kustomization.label());
                self.problems
                    .push(failure.moved_to(kustomization.place(&[])).warning());
            }
        }
    }
}

/// The way down from one start.
struct Walk<'a, 'b> {
    controller: &'a mut Controller<'b>,
    surroundings: &'a Surroundings,
    group: &'a mut Group,
    files_used: BTreeSet<String>,
    files_applied: BTreeSet<String>,
    problems: &'a mut Vec<Problem>,
    units: &'a mut usize,
    ancestors: Vec<Manifest>,
}

impl Walk<'_, '_> {
    fn start(&mut self, start: &Start) {
        if let Some(kustomization) = &start.kustomization {
            self.group.starts.push(kustomization.clone());
            return self.descend(kustomization);
        }
        let folder = self.controller.build_folder(paths::parent(&start.file));
        let (produced, others): (Vec<_>, Vec<_>) = folder
            .built
            .objects
            .iter()
            .cloned()
            .partition(Manifest::is_kustomization);
        if produced.is_empty() {
            return;
        }
        self.files_used.extend(folder.files_used.iter().cloned());
        self.problems
            .extend(folder.built.failures.iter().map(|failure| failure.error()));
        self.group.bystanders.extend(others);
        // One of them may produce the others, or patch them, as `flux-system` does.
        let own_folder = paths::parent(&start.file);
        let (first, rest): (Vec<_>, Vec<_>) = produced.into_iter().partition(|kustomization| {
            paths::below(&identity(kustomization).1, own_folder).is_some()
        });
        for kustomization in first.iter().chain(&rest) {
            self.group.starts.push(kustomization.clone());
            // Once one has built this very folder, the rest have been built as it produces them.
            if !self.files_applied.contains(&start.file) {
                self.descend(kustomization);
            }
        }
    }

    fn descend(&mut self, kustomization: &Manifest) {
        if !self.group.built.insert(identity(kustomization))
            || !self.is_within_limits(kustomization)
        {
            return;
        }
        *self.units += 1;
        let unit = self.build_as_it_produces_itself(kustomization);
        self.group.built.insert(identity(&unit.kustomization));
        self.files_used
            .extend(unit.kustomized.files_used.iter().cloned());
        if !unit.kustomized.built.objects.is_empty() {
            self.files_applied
                .extend(unit.kustomized.files_used.iter().cloned());
        }
        let substituted = unit.substituted.clone();
        self.group.units.push(unit);
        self.ancestors.push(kustomization.clone());
        for produced in substituted
            .objects
            .iter()
            .filter(|object| object.is_kustomization())
        {
            self.descend(produced);
        }
        self.ancestors.pop();
    }

    fn build_as_it_produces_itself(&mut self, kustomization: &Manifest) -> Unit {
        const MOST_REBUILDS: usize = 3;
        let Surroundings { sources, objects } = self.surroundings;
        let mut unit = self.controller.build(kustomization, sources, objects);
        for _ in 0..MOST_REBUILDS {
            let is_itself = |object: &&Manifest| {
                object.is_kustomization() && full_name(object) == full_name(kustomization)
            };
            match unit.substituted.objects.iter().find(is_itself).cloned() {
                Some(produced) if !has_same_spec(&produced, &unit.kustomization) => {
                    self.files_used
                        .extend(unit.kustomized.files_used.iter().cloned());
                    unit = self.controller.build(&produced, sources, objects);
                }
                _ => break,
            }
        }
        unit
    }

    fn is_within_limits(&mut self, kustomization: &Manifest) -> bool {
        let is_same_text = |other: &&Manifest| {
            other.source.name == kustomization.source.name
                && other.node.span == kustomization.node.span
                && identity(other).1 == identity(kustomization).1
        };
        let reason = if self.ancestors.iter().filter(is_same_text).count() > 1 {
            "it produces itself under a new name each time".to_owned()
        } else if self.ancestors.len() >= DEEPEST {
            format!("Kustomizations are nested deeper than the limit of {DEEPEST}")
        } else if *self.units >= MOST_KUSTOMIZATIONS {
            format!("there are more Kustomizations than the limit of {MOST_KUSTOMIZATIONS}")
        } else {
            return true;
        };
        let failure = Failure::new(reason).within(&kustomization.label());
        self.problems
            .push(failure.moved_to(kustomization.place(&[])).error());
        false
    }
}

fn identity(kustomization: &Manifest) -> ((Text, Text), String) {
    (full_name(kustomization), folder_of(kustomization))
}

fn has_same_spec(one: &Manifest, other: &Manifest) -> bool {
    let spec = |manifest: &Manifest| manifest.value.at(&["spec"]).cloned().unwrap_or_default();
    budget::refill();
    equals(&spec(one), &spec(other))
        .and_then(|same| same.to_bool())
        .unwrap_or(false)
}
