//! Rendering a set of manifests: `postBuild` first, then `valuesFrom`.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::convert::Infallible;

use caisson_model::SECRET_TEXT;

use super::manifest::{self, Manifest};
use super::post_build::{Findings, PostBuild};
use super::{Objects, release};
use crate::data::json::{self, Form};
use crate::data::{Failure, Value, budget};
use crate::flux_api::{Format, ObjectKey, RenderRequest, Rendering};
use crate::helm::parse_count;
use crate::types::Place;
use crate::yaml::{self, Source, Style};

thread_local! {
    /// The objects of the last rendering that have not been taken yet.
    static RENDERED: RefCell<VecDeque<Value>> = RefCell::default();
}

pub(crate) fn next_object(format: Format) -> Option<String> {
    let object = RENDERED.with_borrow_mut(VecDeque::pop_front)?;
    Some(match format {
        Format::Json => json::write(&object, Form::Plain),
        Format::Yaml => yaml::write(&object, Style::Readable),
    })
}

pub(crate) fn render(request: RenderRequest) -> Rendering {
    let parsed_before = parse_count();
    let mut run = Run { strict: request.strict, ..Run::default() };
    let mut provided = Vec::new();
    for file in request.provided {
        provided.extend(run.read(&Source::new(file)));
    }
    for input in request.manifests {
        let manifests = run.read(&Source::new(input.file));
        run.items.extend(manifests.into_iter().map(|manifest| Item::new(manifest, input.location.clone())));
    }
    run.provided = provided;
    match &request.kustomization {
        Some(name) => run.build_with(name),
        None => run.build_by_folder(),
    }
    let objects = run.resolve_releases();
    RENDERED
        .set(objects.iter().map(|object| if request.show_secrets { object.clone() } else { masked(object) }).collect());
    let mut problems = Vec::new();
    for problem in run.findings.finish() {
        if !problems.iter().rev().take(MOST_COMPARED).any(|earlier| *earlier == problem) {
            problems.push(problem);
        }
    }
    Rendering { problems, missing: run.missing, parsed: parse_count() - parsed_before }
}

/// How far back a repeated problem is looked for.
const MOST_COMPARED: usize = 100;

struct Item {
    manifest: Manifest,
    location: Option<String>,
    is_built: bool,
    is_broken: bool,
}

impl Item {
    fn new(manifest: Manifest, location: Option<String>) -> Self {
        Self { manifest, location, is_built: false, is_broken: false }
    }
}

#[derive(Default)]
struct Run {
    items: Vec<Item>,
    provided: Vec<Manifest>,
    strict: bool,
    findings: Findings,
    missing: Vec<ObjectKey>,
}

fn is_kustomization(manifest: &Manifest) -> bool {
    manifest.is("kustomize.toolkit.fluxcd.io/", "Kustomization")
}

impl Run {
    fn read(&mut self, source: &std::rc::Rc<Source>) -> Vec<Manifest> {
        budget::refill();
        let (manifests, failure) = manifest::read(source);
        self.findings.problems.extend(failure.map(|failure| failure.error()));
        manifests
    }

    fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.items.iter().map(|item| &item.manifest).chain(&self.provided)
    }

    /// Runs a step with the ConfigMaps and Secrets as they now stand.
    fn with_objects<T>(&mut self, step: impl FnOnce(&mut Self, &Objects) -> T) -> T {
        let mut objects = Objects::default();
        self.manifests().for_each(|manifest| objects.add(manifest));
        let result = step(self, &objects);
        self.findings.problems.extend(objects.take_warnings().iter().map(Failure::warning));
        self.missing.extend(objects.take_missing().into_iter().map(|reference| ObjectKey {
            kind: reference.kind.to_string(),
            namespace: reference.namespace.map(|namespace| namespace.to_string()),
            name: reference.name.to_string(),
        }));
        result
    }

    /// Applies a Kustomization to these items.
    fn build(&mut self, kustomization: &Manifest, members: &[usize]) {
        let post_build =
            self.with_objects(|run, objects| PostBuild::read(kustomization, objects, run.strict, &mut run.findings));
        for member in members {
            budget::refill();
            let item = &mut self.items[*member];
            item.is_built = true;
            match post_build.apply(&item.manifest) {
                Ok(value) => item.manifest.value = value,
                Err(failure) => {
                    item.is_broken = true;
                    let failure = failure.within(&item.manifest.label()).at(|| item.manifest.place(&[]));
                    self.findings.problems.push(failure.error());
                }
            }
        }
    }

    fn build_with(&mut self, name: &str) {
        let full_name = |manifest: &Manifest| manifest.label().replacen("Kustomization ", "", 1);
        let all: Vec<_> = self.manifests().filter(|manifest| is_kustomization(manifest)).cloned().collect();
        let named: Vec<_> =
            all.iter().filter(|one| one.name().as_deref() == Some(name) || full_name(one) == name).collect();
        let failure = match named[..] {
            [kustomization] => {
                let is_other = |at: &usize| !std::rc::Rc::ptr_eq(&self.items[*at].manifest.node, &kustomization.node);
                return self.build(kustomization, &(0..self.items.len()).filter(is_other).collect::<Vec<_>>());
            }
            [] if all.is_empty() => Failure::new("the input holds no Flux Kustomization").help("pass its file as well"),
            [] => {
                let names: Vec<_> = all.iter().filter_map(Manifest::name).collect();
                Failure::new(format!("there is no Kustomization `{name}`"))
                    .suggest(name, names.iter().map(|name| &**name))
            }
            _ => Failure::new(format!("several Kustomizations are called `{name}`")).help("write it as NAMESPACE/NAME"),
        };
        self.findings.problems.push(failure.moved_to(Place::Argument(format!("--kustomization {name}"))).error());
        self.items.clear();
    }

    /// Gives each object to the Kustomization whose `spec.path` is nearest above it.
    ///
    /// One that is itself another's object waits for that other, since its own fields may hold variables.
    fn build_by_folder(&mut self) {
        let mut waiting: Vec<_> =
            (0..self.items.len()).filter(|at| is_kustomization(&self.items[*at].manifest)).collect();
        let mut folders = self.folders(&waiting);
        let mut owners = self.owners(&folders);
        while !waiting.is_empty() {
            let is_ready = |at: &usize| owners[*at].first().is_none_or(|owner| owner == at || !waiting.contains(owner));
            let next = waiting.remove(waiting.iter().position(is_ready).unwrap_or(0));
            if let Some(entry) = folders.iter_mut().find(|entry| entry.0 == next)
                && let folder = self.folder(next)
                && folder != entry.1
            {
                entry.1 = folder;
                owners = self.owners(&folders);
            }
            let members =
                (0..self.items.len()).filter(|at| !self.items[*at].is_built && owners[*at].first() == Some(&next));
            let members: Vec<_> = members.collect();
            self.warn_of_rivals(next, &members, &owners);
            self.build(&self.items[next].manifest.clone(), &members);
        }
    }

    fn folders(&self, kustomizations: &[usize]) -> Vec<(usize, Option<String>)> {
        kustomizations.iter().map(|at| (*at, self.folder(*at))).collect()
    }

    /// `spec.path` starts at the repository's root, taken as the nearest folder above the Kustomization in which it exists.
    fn folder(&self, kustomization: usize) -> Option<String> {
        let Item { manifest, location, .. } = &self.items[kustomization];
        let (location, path) = (location.as_ref()?, manifest.text(&["spec", "path"]).unwrap_or_default());
        let parts = path.split('/').filter(|part| !matches!(*part, "" | "."));
        let path: String = parts.flat_map(|part| [part, "/"]).collect();
        if path.is_empty() {
            return Some(path);
        }
        let is_inhabited =
            |folder: &String| self.items.iter().flat_map(|item| &item.location).any(|file| file.starts_with(folder));
        location.rmatch_indices('/').map(|(at, _)| format!("{}{path}", &location[..=at])).find(is_inhabited)
    }

    /// For each item, the Kustomizations whose folder is the nearest above it, those with a `postBuild` first.
    fn owners(&self, folders: &[(usize, Option<String>)]) -> Vec<Vec<usize>> {
        let owners_of = |item: &Item| {
            let depth = |folder: &Option<String>| {
                Some(
                    folder
                        .as_ref()
                        .filter(|folder| item.location.as_ref().is_some_and(|file| file.starts_with(*folder)))?
                        .len(),
                )
            };
            let deepest = folders.iter().filter_map(|(_, folder)| depth(folder)).max();
            let nearest = folders.iter().filter(|(_, folder)| deepest.is_some() && depth(folder) == deepest);
            let (with, without): (Vec<_>, Vec<_>) = nearest.map(|(at, _)| *at).partition(|at| self.has_post_build(*at));
            if with.is_empty() { without } else { with }
        };
        self.items.iter().map(owners_of).collect()
    }

    fn has_post_build(&self, kustomization: usize) -> bool {
        self.items[kustomization].manifest.value.at(&["spec", "postBuild"]).is_some()
    }

    fn warn_of_rivals(&mut self, chosen: usize, members: &[usize], owners: &[Vec<usize>]) {
        let rival = members.first().and_then(|member| owners[*member].get(1)).filter(|_| self.has_post_build(chosen));
        let Some(rival) = rival.map(|rival| &self.items[*rival].manifest) else { return };
        let message = format!(
            "{} has the same `path` as {}, whose `postBuild` is used",
            rival.label(),
            self.items[chosen].manifest.label()
        );
        let warning = Failure::new(message).help("pick one with `--kustomization`, or render one cluster at a time");
        self.findings.problems.push(warning.moved_to(rival.place(&["spec", "path"])).warning());
    }

    /// The finished objects, without the broken ones.
    fn resolve_releases(&mut self) -> Vec<Value> {
        self.with_objects(|run, objects| {
            let mut finished = Vec::new();
            for Item { manifest, .. } in run.items.iter().filter(|item| !item.is_broken) {
                budget::refill();
                let resolved = match manifest {
                    _ if manifest.is("helm.toolkit.fluxcd.io/", "HelmRelease") => release::resolve(manifest, objects),
                    _ => Ok(with_data_marked(manifest)),
                };
                match resolved {
                    Ok(object) => finished.push(object),
                    Err(failures) => {
                        let errors = failures.into_iter().map(|failure| failure.within(&manifest.label()).error());
                        run.findings.problems.extend(errors);
                    }
                }
            }
            finished
        })
    }
}

fn with_data_marked(manifest: &Manifest) -> Value {
    const COPY: [&str; 3] = ["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"];
    fn mark(value: &Value, keys: &[&str]) -> Value {
        let Some((key, rest)) = keys.split_first() else { return value.with_secret_leaves() };
        value.at(&[key]).map_or_else(|| value.clone(), |child| value.with(key, Some(mark(child, rest))))
    }
    let fields: &[&[&str]] = if manifest.is_secret() { &[&["data"], &["stringData"], &COPY] } else { &[] };
    fields.iter().fold(manifest.value.clone(), |value, keys| mark(&value, keys))
}

fn masked(value: &Value) -> Value {
    if !value.summary().marked {
        return value.clone();
    }
    if value.marks.is_secret() || value.shape().has_secret_keys() {
        return SECRET_TEXT.into();
    }
    let Ok(masked) = value.map_children::<Infallible>(&mut |child| Ok(masked(child)));
    masked
}
