//! `caisson flux build`: what Flux's controllers would make of a repository.

mod artifacts;
mod controller;
mod home;
mod ignore;
mod known;
mod landmarks;
mod output;
mod pass;
mod repository;
mod secrets;
mod sources;
mod starts;

use caisson_common::data::{Failure, distinct};
use caisson_common::types::Severity;
use caisson_model::rendering::Reply;
use caisson_model::rendering::flux::{Build, BuildReply, BuildRequest};

use self::controller::Controller;
use self::known::Known;
use self::pass::Pass;
use self::repository::Repository;
use self::secrets::SecretWords;
use self::starts::Starts;
use crate::files::Files;

pub(crate) use landmarks::landmarks;

/// Each further pass serves one more Kustomization that waits for what another produces.
const MOST_PASSES: usize = 32;

/// A Kustomization may need a ConfigMap or a source that any other produces, itself included. So,
/// as in a cluster, all are built again with what is known by then, until nothing changes.
pub(crate) fn build(mut request: BuildRequest, files: Vec<(String, Vec<u8>)>) -> BuildReply {
    let files = Files::new(files, std::mem::take(&mut request.unreadable));
    let repository = Repository::new(&files, &request);
    let mut starts = Starts::find(&repository, &request.paths);
    let mut controller = Controller::new(&repository, request.strict);
    let (mut known, mut passes) = (Known::default(), 0);
    let (pass, is_settled) = loop {
        let pass = Pass::run(&starts, &known, &mut controller);
        if !files.needs().is_empty() {
            return Reply::Needs(files.needs());
        }
        let is_reordered = starts.postpone(&pass.overtaken);
        let learnt = Known::after(&pass.groups, &pass.files_used, &repository);
        let is_settled = !is_reordered && learnt.is_like(&known);
        known = learnt;
        passes += 1;
        if is_settled || passes == MOST_PASSES {
            break (pass, is_settled);
        }
    };
    let mut problems = starts.problems(&pass.files_used, pass.units > 0);
    for (file, failure) in &pass.broken_starts {
        let context = format!("cannot build {file}, so its Kustomizations are taken as written");
        problems.push(failure.clone().within(&context).warning());
    }
    if !is_settled {
        let failure =
            Failure::new("the ConfigMaps and Secrets change each time that they are built")
                .help("look for one whose variables are substituted into itself");
        problems.push(failure.error());
    }
    let objects = output::finish(&pass, &known, &request, &mut problems);
    for folder in pass.groups.keys() {
        problems.extend(known.around(folder).sources.problems(&repository));
    }
    let secret_words = SecretWords::of(&pass);
    let problems = distinct(problems.into_iter());
    let problems = problems
        .into_iter()
        .filter(|problem| problem.severity != Severity::Debug);
    if !files.needs().is_empty() {
        return Reply::Needs(files.needs());
    }
    Reply::Done(Build {
        objects,
        problems: problems
            .map(|problem| secret_words.hide_in(files.problem(problem)))
            .collect(),
        files_used: pass.files_used.into_iter().collect(),
    })
}
