//! Finding the files of a kustomization without building it.

use std::collections::BTreeSet;

use super::file::Kustomization;
use super::generators::file_source;
use crate::field::Field;
use crate::files::Presence;
use crate::paths;
use crate::view::View;

/// Looks for every file that can be known of so far, so that the host is asked for them all at
/// once. Mistakes are passed over, since the build will meet them again.
pub(crate) fn look_for_files(view: &View<'_>, top: &Kustomization) {
    const MOST_FOLDERS: usize = 50_000;
    let mut seen = BTreeSet::from([top.folder.clone()]);
    let mut folders = look_in(view, top);
    while let Some(folder) = folders.pop() {
        if seen.len() < MOST_FOLDERS
            && seen.insert(folder.clone())
            && let Ok(inner) = Kustomization::read(view, &folder)
        {
            folders.extend(look_in(view, &inner));
        }
    }
}

/// Returns the paths that may be folders with further kustomizations.
fn look_in(view: &View<'_>, kustomization: &Kustomization) -> Vec<String> {
    let look_for = |written: &str| {
        let is_inline = written.is_empty() || written.contains(['\n', '{']);
        let path = kustomization.resolve(written).ok().filter(|_| !is_inline)?;
        Some((view.presence(&path).ok()?, path))
    };
    for written in named_files(kustomization) {
        look_for(&written);
    }
    let mut folders = Vec::new();
    let transformers = items(&kustomization.settings, "transformers");
    for entry in kustomization.resources.iter().chain(&transformers) {
        match look_for(&text(entry)) {
            Some((Presence::Absent, path)) => folders.push(path),
            Some((Presence::Asked, path)) if !paths::file_name(&path).contains('.') => {
                folders.push(path);
            }
            _ => {}
        }
    }
    for entry in &kustomization.components {
        folders.extend(kustomization.path(entry).ok());
    }
    folders
}

fn items(field: &Field, key: &str) -> Vec<Field> {
    field.get(key).items().unwrap_or_default()
}

fn text(field: &Field) -> String {
    field.value.as_str().unwrap_or_default().to_owned()
}

fn named_files(kustomization: &Kustomization) -> Vec<String> {
    let settings = &kustomization.settings;
    let mut files = Vec::new();
    for key in ["configurations", "patchesStrategicMerge"] {
        files.extend(items(settings, key).iter().map(text));
    }
    let others = [
        items(settings, "patchesJson6902"),
        items(settings, "replacements"),
    ]
    .concat();
    for entry in kustomization.patches.iter().chain(&others) {
        files.push(text(&entry.get("path")));
    }
    for generator in [
        items(settings, "configMapGenerator"),
        items(settings, "secretGenerator"),
    ]
    .concat()
    {
        files.push(text(&generator.get("env")));
        files.extend(items(&generator, "envs").iter().map(text));
        for entry in items(&generator, "files") {
            files.extend(file_source(&text(&entry)).map(|(_, path)| path.to_owned()));
        }
    }
    files
}
