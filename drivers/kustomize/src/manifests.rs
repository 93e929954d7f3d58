//! The objects of a stack: those of files, of kustomizations and of a chart, with its patches
//! applied.

use caisson_common::data::{Failure, Outcome, Value};
use caisson_common::flux::manifest::Manifest;
use caisson_common::sops;
use caisson_common::yaml::Dialect;
use caisson_model::rendering::manifests::{
    ManifestSource, Manifests, ManifestsReply, ManifestsRequest,
};
use caisson_model::rendering::{RenderedObject, Reply};

use crate::documents;
use crate::files::Files;
use crate::id::{DEFAULT_NAMESPACE, Id};
use crate::kustomization::{self, Kustomization};
use crate::paths;
use crate::stack_patches::StackPatch;
use crate::tree::{self, Tree};
use crate::view::View;

pub(crate) fn render(
    mut request: ManifestsRequest,
    files: Vec<(String, Vec<u8>)>,
) -> ManifestsReply {
    let files = Files::new(files, std::mem::take(&mut request.unreadable));
    let (mut objects, mut failures) = (Vec::new(), Vec::new());
    for source in std::mem::take(&mut request.sources) {
        let read = match source {
            ManifestSource::Object(object) => {
                objects.push(object);
                continue;
            }
            ManifestSource::File(path) => read_file(&path, &files).map_err(|failure| vec![failure]),
            ManifestSource::Kustomization(folder) => build(&folder, &files),
        };
        match read {
            Ok(manifests) => {
                for manifest in manifests {
                    match rendered(&manifest) {
                        Ok(object) => objects.push(object),
                        Err(failure) => failures.push(failure),
                    }
                }
            }
            Err(found) => failures.extend(found),
        }
    }
    let needs = files.needs();
    if !needs.is_empty() {
        return Reply::Needs(needs);
    }
    if failures.is_empty() {
        match apply_patches(objects, &request, &files) {
            Ok(manifests) => return Reply::Done(manifests),
            Err(failure) => failures.push(failure),
        }
    }
    let problems = caisson_common::data::distinct(failures.iter().map(Failure::error));
    Reply::Failed(
        problems
            .into_iter()
            .map(|each| files.problem(each))
            .collect(),
    )
}

fn read_file(path: &str, files: &Files) -> Outcome<Vec<Manifest>> {
    let source = files.source(path)?;
    let read = files.documents(&source, Dialect::Kubernetes)?;
    let mut manifests = Vec::new();
    for document in documents::objects(read)? {
        document.require(&[&["apiVersion"], &["kind"]])?;
        let version = document.manifest.text(&["apiVersion"]).unwrap_or_default();
        if version.starts_with("kustomize.config.k8s.io/") {
            let failure = document.error(&["kind"], "this is a kustomization, and not an object");
            return Err(failure.help("name its folder to have it built"));
        }
        manifests.push(document.manifest);
    }
    Ok(manifests)
}

fn build(folder: &str, files: &Files) -> Result<Vec<Manifest>, Vec<Failure>> {
    let view = View::new(files, None);
    let top =
        Kustomization::read(&view, &paths::join(folder, "")).map_err(|failure| vec![failure])?;
    kustomization::look_for_files(&view, &top);
    if !files.needs().is_empty() {
        return Ok(Vec::new());
    }
    let built = kustomization::build(&view, &top);
    if built.failures.is_empty() {
        Ok(built.objects)
    } else {
        Err(built.failures)
    }
}

fn rendered(manifest: &Manifest) -> Outcome<RenderedObject> {
    refuse_if_encrypted(manifest)?;
    for key in ["apiVersion", "kind"] {
        if manifest.value.at(&[key]).and_then(Value::as_str).is_none() {
            let failure = Failure::new(format!("the object needs a string under `{key}`"));
            return Err(failure.moved_to(manifest.place(&[key])));
        }
    }
    Ok(RenderedObject {
        manifest: tree::to_model(&manifest.value)?,
        source: manifest.source.name.clone(),
        line: u32::try_from(manifest.node.span.start.line + 1).ok(),
    })
}

fn refuse_if_encrypted(manifest: &Manifest) -> Outcome<()> {
    if let Some(refusal) = sops::refusals(&manifest.value.all_marks()).pop() {
        return Err(refusal.moved_to(manifest.place(&[])));
    }
    // This kind is meant to reach the cluster encrypted, where an operator decrypts it.
    if manifest.text(&["kind"]).as_deref() == Some("SopsSecret") {
        return Ok(());
    }
    let mut first = None;
    manifest
        .value
        .with("sops", None)
        .for_each_part(&mut |path, part| {
            if first.is_none() && part.as_str().is_some_and(sops::is_stand_in) {
                first = Some(path.to_string());
            }
        });
    let Some(path) = first else { return Ok(()) };
    let help = match &manifest.decryption.obstacle {
        Some(obstacle) => sops::advice(Some(obstacle)),
        None => "only a whole SOPS file can be decrypted: write the value in the clear, and \
                 encrypt the file with `sops encrypt`"
            .to_owned(),
    };
    let failure = Failure::new(format!("`{path}` is still encrypted with SOPS")).help(help);
    Err(failure.moved_to(manifest.source.place(&manifest.span(&[]), true)))
}

fn apply_patches(
    objects: Vec<RenderedObject>,
    request: &ManifestsRequest,
    files: &Files,
) -> Outcome<Manifests> {
    let (mut result, mut patches) = (Manifests::default(), Vec::new());
    let mut failures = Vec::new();
    for (position, patch) in request.patches.iter().enumerate() {
        match StackPatch::read(patch) {
            Ok(patch) => patches.push((position, patch)),
            Err(failure) => failures.push((position, failure)),
        }
    }
    result.unmatched_patches = patches.iter().map(|(position, _)| *position).collect();
    let namespace = request.default_namespace.as_deref();
    for mut object in objects {
        if patches.is_empty() {
            result.objects.push((object, Vec::new()));
            continue;
        }
        let first = Tree::from_value(&tree::from_model(&object.manifest)?);
        let first_id = Id::of(&first);
        let (mut current, mut matched, mut is_changed) = (Some(first), Vec::new(), false);
        for (position, patch) in &patches {
            let Some(held) = &current else { break };
            if !patch
                .target
                .selects(held, &first_id, namespace.unwrap_or(DEFAULT_NAMESPACE))
            {
                continue;
            }
            matched.push(*position);
            is_changed |= !patch.only_selects();
            match patch.apply(held) {
                Ok(patched) => current = patched,
                Err(_) if failures.iter().any(|(failed, _)| failed == position) => {}
                Err(failure) => failures.push((*position, failure)),
            }
        }
        result
            .unmatched_patches
            .retain(|position| !matched.contains(position));
        let Some(current) = current else { continue };
        if is_changed {
            object.manifest = tree::to_model(&current.to_value())?;
        }
        result.objects.push((object, matched));
    }
    failures.sort_by_key(|(position, _)| *position);
    for (position, failure) in failures {
        result
            .failed_patches
            .push((position, files.problem(failure.error())));
    }
    Ok(result)
}
