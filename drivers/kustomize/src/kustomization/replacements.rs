//! `replacements`, which copy one field into others.

use caisson_common::data::{Failure, Outcome, Text, Value, budget, fail};
use caisson_model::limits::NESTING_DEPTH;

use super::field_spec::read_types;
use super::file::{Kustomization, read_settings};
use super::replacement_paths;
use super::resource::Resource;
use crate::field::Field;
use crate::id::Id;
use crate::selector::Selector;
use crate::tree::{Scalar, Tree, read_bare};
use crate::view::View;

const DEFAULT_PATH: &str = "metadata.name";

pub(super) fn apply_all(
    view: &View<'_>,
    kustomization: &Kustomization,
    list: &Field,
    resources: &mut [Resource],
) -> Outcome<()> {
    budget::refill();
    for entry in list.items()? {
        if entry.get("path").is_absent() {
            apply(&entry, resources)?;
            continue;
        }
        entry.allow(&["path"])?;
        let written = read_settings(view, &kustomization.source(view, &entry.get("path"))?)?;
        for replacement in written.items().unwrap_or_else(|_| vec![written]) {
            apply(&replacement, resources)?;
        }
    }
    Ok(())
}

fn apply(replacement: &Field, resources: &mut [Resource]) -> Outcome<()> {
    replacement.allow(&["source", "sourceValue", "targets"])?;
    let (source, literal) = (replacement.get("source"), replacement.get("sourceValue"));
    if source.is_absent() == literal.is_absent() || replacement.get("targets").is_absent() {
        return Err(replacement
            .error("a replacement needs `targets`, and either `source` or `sourceValue`"));
    }
    let value = if source.is_absent() {
        Tree::Scalar(read_bare(&literal.text()?))
    } else {
        source_value(&source, resources).map_err(|failure| source.blame(failure))?
    };
    for target in replacement.get("targets").items()? {
        copy_to(&target, &value, resources).map_err(|failure| target.blame(failure))?;
    }
    Ok(())
}

struct Options {
    delimiter: Text,
    index: i64,
    creates: bool,
}

impl Options {
    fn read(field: &Field) -> Outcome<Self> {
        field.allow(&["delimiter", "index", "create"])?;
        Ok(Self {
            delimiter: field.get("delimiter").text()?,
            index: field.get("index").integer()?,
            creates: field.get("create").flag()?,
        })
    }
}

fn source_value(source: &Field, resources: &[Resource]) -> Outcome<Tree> {
    source.allow(&[
        "group",
        "version",
        "kind",
        "name",
        "namespace",
        "fieldPath",
        "options",
    ])?;
    let types = read_types(source)?;
    let (name, namespace) = (source.get("name").text()?, source.get("namespace").text()?);
    let fits = |id: &Id| {
        types.fits(id)
            && (name.is_empty() || name == id.name)
            && (namespace.is_empty() || *namespace == *id.effective_namespace())
    };
    let matches: Vec<_> = resources
        .iter()
        .filter(|resource| resource.has_had_id(fits))
        .collect();
    let object = match matches[..] {
        [resource] => &resource.tree,
        [] => return fail("the source of this replacement matches no object"),
        [one, other, ..] => {
            return fail(format!(
                "the source matches both {} and {}",
                one.tree.label(),
                other.tree.label()
            ));
        }
    };
    let path = source.get("fieldPath").text()?;
    let path = if path.is_empty() { DEFAULT_PATH } else { &path };
    let mut value = replacement_paths::find(object, &replacement_paths::parse(path)?)
        .filter(|found| !is_empty(found))
        .cloned()
        .ok_or_else(|| Failure::new(format!("{} has no `{path}`", object.label())))?;
    let is_secret_data = path.starts_with("data") || path.starts_with("stringData");
    if is_secret_data && &*object.text_at(&["kind"]) == "Secret" {
        value = Tree::from_value(&value.to_value().with_secret_leaves());
    }
    let options = Options::read(&source.get("options"))?;
    if options.delimiter.is_empty() {
        return Ok(value);
    }
    let text = scalar(&value)?.text();
    let index = usize::try_from(options.index).ok();
    let Some(part) = index.and_then(|index| text.split(&*options.delimiter).nth(index)) else {
        return fail(format!(
            "`{path}` has no part with the index {}",
            options.index
        ));
    };
    value.set_text(part)?;
    Ok(value)
}

fn is_empty(tree: &Tree) -> bool {
    match tree {
        Tree::Scalar(_) => tree.is_null(),
        Tree::List(items) => items.is_empty(),
        Tree::Map(map) => map.entries.is_empty(),
    }
}

fn scalar(tree: &Tree) -> Outcome<&Scalar> {
    match tree {
        Tree::Scalar(scalar) => Ok(scalar),
        other => Err(other.mismatch("a scalar")),
    }
}

fn copy_to(target: &Field, value: &Tree, resources: &mut [Resource]) -> Outcome<()> {
    target.allow(&["select", "reject", "fieldPaths", "options"])?;
    if target.get("select").is_absent() {
        return fail("the target of a replacement needs `select`");
    }
    let select = Selector::read(&target.get("select"))?;
    let rejects: Vec<_> = target
        .get("reject")
        .items()?
        .iter()
        .map(Selector::read)
        .collect::<Outcome<_>>()?;
    let options = Options::read(&target.get("options"))?;
    let mut paths = target.get("fieldPaths").texts()?;
    if paths.is_empty() {
        paths.push(DEFAULT_PATH.into());
    }
    for resource in resources {
        let is_rejected = |reject: &Selector| {
            (reject.asks_about_metadata() && reject.fits_metadata(&resource.tree))
                || (reject.asks_about_id() && resource.has_had_id(|id| reject.fits_id(id)))
        };
        if !select.fits_metadata(&resource.tree)
            || !resource.has_had_id(|id| select.fits_id(id))
            || rejects.iter().any(is_rejected)
        {
            continue;
        }
        for path in &paths {
            resource.edit(|tree| {
                copy_to_path(tree, path, value, &options)
                    .map_err(|failure| failure.within(&format!("`{path}`")))
            })?;
        }
    }
    Ok(())
}

fn copy_to_path(object: &mut Tree, path: &str, value: &Tree, options: &Options) -> Outcome<()> {
    let steps = replacement_paths::parse(path)?;
    let summary = value.to_value().summary();
    if steps.len() + summary.depth > NESTING_DEPTH {
        return Err(budget::too_deep());
    }
    let mut is_found = false;
    replacement_paths::visit(object, &steps, options.creates, &mut |field| {
        is_found = true;
        // An object that is copied into itself doubles each time.
        budget::spend(summary.nodes.saturating_mul(10) + summary.bytes / 8)?;
        set(field, value, options)
    })?;
    if !is_found {
        return Err(
            Failure::new("there is no such field").help("set `options.create` to have it made")
        );
    }
    Ok(())
}

/// A scalar keeps its type, unless it has just been made.
fn set(field: &mut Tree, value: &Tree, options: &Options) -> Outcome<()> {
    let is_whole = options.delimiter.is_empty();
    if is_whole
        && (!matches!(field, Tree::Scalar(_)) || (field.is_null() && scalar(value).is_err()))
    {
        *field = value.clone();
        return Ok(());
    }
    let (held, new) = (scalar(field)?, scalar(value)?);
    let (mut text, mut marks) = (new.text().to_string(), new.value.marks.clone());
    if !is_whole {
        let held_text = field.text_at(&[]);
        let mut parts: Vec<_> = held_text.split(&*options.delimiter).collect();
        match usize::try_from(options.index) {
            Err(_) => parts.insert(0, &text),
            Ok(index) if index >= parts.len() => parts.push(&text),
            Ok(index) => parts[index] = &text,
        }
        text = parts.join(&options.delimiter);
        marks.join(&held.value.marks);
    }
    if held.is_text() {
        *field = Tree::leaf(Value::from(text).marked(&marks));
        return Ok(());
    }
    let mut read = read_bare(&text);
    if !held.value.is_null() && read.value.kind() != held.value.kind() {
        return fail(format!(
            "it is {}, and the replacement is not",
            held.value.kind()
        ));
    }
    read.value.marks.join(&marks);
    *field = Tree::Scalar(read);
    Ok(())
}
