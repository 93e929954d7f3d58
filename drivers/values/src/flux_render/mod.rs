//! Rendering a set of manifests: `postBuild` first, then `valuesFrom`.

mod ownership;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use self::ownership::Ownership;
use crate::data::json::{self, Form};
use crate::data::{Failure, Value, budget, distinct};
use crate::decryption::Decryptions;
use crate::flux::manifest::{self, Manifest};
use crate::flux::masking::{masked, with_data_marked};
use crate::flux::post_build::{Findings, PostBuild};
use crate::flux::{Objects, release};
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

pub(crate) fn render(mut request: RenderRequest) -> Rendering {
    let decryptions = Decryptions::take_from(&mut request.provided);
    let parsed_before = parse_count();
    let mut run = Run {
        strict: request.strict,
        ..Run::default()
    };
    for file in request.provided {
        let manifests = run.read(&Source::new(file), &decryptions);
        run.provided.extend(manifests);
    }
    let mut locations = Vec::new();
    for input in request.manifests {
        let manifests = run.read(&Source::new(input.file), &decryptions);
        run.items.extend(manifests.into_iter().map(|manifest| Item {
            manifest,
            is_built: false,
            is_broken: false,
        }));
        locations.resize(run.items.len(), input.location);
    }
    match &request.kustomization {
        Some(name) => run.build_with(name),
        None => run.build_by_folder(Ownership::new(locations)),
    }
    let objects = run.resolve_releases();
    RENDERED.set(
        objects
            .iter()
            .map(|object| {
                if request.show_secrets {
                    object.clone()
                } else {
                    masked(object)
                }
            })
            .collect(),
    );
    let problems = distinct(run.findings.finish().into_iter());
    Rendering {
        problems,
        missing: run.missing,
        parsed: parse_count() - parsed_before,
    }
}

struct Item {
    manifest: Manifest,
    is_built: bool,
    is_broken: bool,
}

#[derive(Default)]
struct Run {
    items: Vec<Item>,
    provided: Vec<Manifest>,
    strict: bool,
    findings: Findings,
    missing: Vec<ObjectKey>,
}

impl Run {
    fn read(&mut self, source: &Rc<Source>, decryptions: &Decryptions) -> Vec<Manifest> {
        budget::refill();
        let (manifests, failure) = manifest::read(source, &decryptions.of(source));
        self.findings
            .problems
            .extend(failure.map(|failure| failure.error()));
        manifests
    }

    fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.items
            .iter()
            .map(|item| &item.manifest)
            .chain(&self.provided)
    }

    /// Runs a step with the ConfigMaps and Secrets as they now stand.
    fn with_objects<T>(&mut self, step: impl FnOnce(&mut Self, &Objects) -> T) -> T {
        let mut objects = Objects::default();
        self.manifests().for_each(|manifest| objects.add(manifest));
        let result = step(self, &objects);
        self.findings
            .problems
            .extend(objects.take_warnings().iter().map(Failure::warning));
        self.missing.extend(
            objects
                .take_missing()
                .into_iter()
                .map(|reference| ObjectKey {
                    kind: reference.kind.to_string(),
                    namespace: reference.namespace.map(|namespace| namespace.to_string()),
                    name: reference.name.to_string(),
                }),
        );
        result
    }

    /// Applies a Kustomization to these items.
    fn build(&mut self, kustomization: &Manifest, members: &[usize]) {
        let post_build = self.with_objects(|run, objects| {
            PostBuild::read(kustomization, objects, run.strict, &mut run.findings)
        });
        for member in members {
            budget::refill();
            let item = &mut self.items[*member];
            item.is_built = true;
            match post_build.apply(&item.manifest) {
                Ok(value) => item.manifest.value = value,
                Err(failure) => {
                    item.is_broken = true;
                    let failure = failure
                        .within(&item.manifest.label())
                        .at(|| item.manifest.place(&[]));
                    self.findings.problems.push(failure.error());
                }
            }
        }
    }

    fn build_with(&mut self, name: &str) {
        let full_name = |manifest: &Manifest| manifest.label().replacen("Kustomization ", "", 1);
        let all: Vec<_> = self
            .manifests()
            .filter(|manifest| manifest.is_kustomization())
            .cloned()
            .collect();
        let named: Vec<_> = all
            .iter()
            .filter(|one| one.name().as_deref() == Some(name) || full_name(one) == name)
            .collect();
        let failure = match named[..] {
            [kustomization] => {
                let is_other =
                    |at: &usize| !Rc::ptr_eq(&self.items[*at].manifest.node, &kustomization.node);
                return self.build(
                    kustomization,
                    &(0..self.items.len()).filter(is_other).collect::<Vec<_>>(),
                );
            }
            [] if all.is_empty() => {
                Failure::new("the input holds no Flux Kustomization").help("pass its file as well")
            }
            [] => Failure::new(format!("there is no Kustomization `{name}`"))
                .suggest(name, all.iter().filter_map(Manifest::public_name)),
            _ => Failure::new(format!("several Kustomizations are called `{name}`"))
                .help("write it as NAMESPACE/NAME"),
        };
        self.findings.problems.push(
            failure
                .moved_to(Place::Argument(format!("--kustomization {name}")))
                .error(),
        );
        self.items.clear();
    }

    /// Gives each object to the Kustomization whose `spec.path` is nearest above it.
    ///
    /// One that is itself another's object waits for that other, since its own fields may hold
    /// variables.
    fn build_by_folder(&mut self, mut ownership: Ownership) {
        let all = 0..self.items.len();
        let mut waiting: Vec<_> = all
            .clone()
            .filter(|at| self.items[*at].manifest.is_kustomization())
            .collect();
        waiting
            .iter()
            .for_each(|at| ownership.claim(*at, &self.items[*at].manifest));
        let mut idle = Vec::new();
        while !waiting.is_empty() {
            let is_ready = |at: &usize| {
                ownership
                    .owners(*at)
                    .next()
                    .is_none_or(|owner| owner == *at || !waiting.contains(&owner))
            };
            let next = waiting.remove(waiting.iter().position(is_ready).unwrap_or(0));
            let kustomization = self.items[next].manifest.clone();
            ownership.claim(next, &kustomization);
            let members = all.clone().filter(|at| {
                !self.items[*at].is_built && ownership.owners(*at).next() == Some(next)
            });
            let members: Vec<_> = members.collect();
            if members.is_empty() && kustomization.has_post_build() {
                idle.push(kustomization.clone());
            }
            if kustomization.has_post_build() {
                self.build(&kustomization, &members);
            }
        }
        self.warn_of_idle(&idle);
    }

    fn warn_of_idle(&mut self, idle: &[Manifest]) {
        let Some(first) = idle.first() else { return };
        let others = if idle.len() > 1 {
            format!(", and of {} more,", idle.len() - 1)
        } else {
            String::new()
        };
        let warning = Failure::new(format!(
            "the `postBuild` of {}{others} was applied to nothing",
            first.label()
        ))
        .help(
            "no file read lies under its `path`, or another Kustomization has the same one; \
             `--kustomization` applies one to all the input",
        );
        self.findings
            .problems
            .push(warning.moved_to(first.place(&["spec", "path"])).warning());
    }

    /// Returns the finished objects, without the broken ones.
    fn resolve_releases(&mut self) -> Vec<Value> {
        self.with_objects(|run, objects| {
            let mut finished = Vec::new();
            for Item { manifest, .. } in run.items.iter().filter(|item| !item.is_broken) {
                budget::refill();
                let resolved = match manifest {
                    _ if manifest.is("helm.toolkit.fluxcd.io/", "HelmRelease") => {
                        release::resolve(manifest, objects)
                    }
                    _ => Ok(with_data_marked(manifest)),
                };
                match resolved {
                    Ok(object) => finished.push(object),
                    Err(failures) => {
                        let errors = failures
                            .into_iter()
                            .map(|failure| failure.within(&manifest.label()).error());
                        run.findings.problems.extend(errors);
                    }
                }
            }
            finished
        })
    }
}
