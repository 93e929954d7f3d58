//! The instances of a `forEach`.

use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_model::FieldPath;
use caisson_model::limits::INSTANCES;

use super::World;
use super::names::EvaluationSite;
use crate::data::{Data, Failure, Origin, Outcome, Text, Value};
use crate::evaluator::Expansion;
use crate::sops;

/// Returns a map from each key to its element, whose shape has the marks of the keys.
pub(super) fn expand(world: &Rc<World>, scope: u32, expansion: Expansion) -> Outcome<Value> {
    let at = |template| {
        move |failure: Failure| {
            failure.at(|| {
                Origin::Template {
                    template,
                    path: FieldPath::default(),
                }
                .place(None)
            })
        }
    };
    let written =
        EvaluationSite::in_scope(world, scope).instantiate(expansion.for_each, "forEach")?;
    let collection = sops::with_written_marks(written, "`forEach`").force()?;
    if collection.is_unknown() {
        return Ok(collection);
    }
    check(&collection).map_err(at(expansion.for_each))?;
    let key_of = |key: Option<Text>, item: &Value| {
        let Some(template) = expansion.key else {
            return key.map_or_else(|| item.force(), |key| Ok(key.into()));
        };
        let fields = key
            .map(|key| ("key".into(), key.into()))
            .into_iter()
            .chain([("value".into(), item.clone())]);
        EvaluationSite {
            each: Some(Value::map(fields.collect())),
            ..EvaluationSite::in_scope(world, scope)
        }
        .instantiate(template, "key")?
        .force()
    };
    let keyed = match collection.data {
        Data::Map(_) if expansion.key.is_none() => return Ok(collection),
        Data::Map(_) => collection
            .entries()?
            .map(|(key, item)| Ok((key_of(Some(key), &item)?, item)))
            .collect::<Outcome<_>>(),
        _ => collection
            .items()?
            .map(|item| Ok((key_of(None, &item)?, item)))
            .collect(),
    };
    by_key(keyed?, &collection, expansion).map_err(at(expansion.key.unwrap_or(expansion.for_each)))
}

fn check(collection: &Value) -> Outcome<()> {
    let count = match &collection.data {
        Data::List(list) => list.items.len(),
        Data::Map(map) if collection.shape().is_secret() && !map.entries.is_empty() => {
            return Err(secret_key());
        }
        Data::Map(map) => map.entries.len(),
        _ => {
            let failure = Failure::new(format!(
                "`forEach` takes a map or a list, not {}",
                collection.kind()
            ));
            return Err(failure.help("for N instances use `${range(N)}`, and for none `[]`"));
        }
    };
    if count > INSTANCES {
        return Err(Failure::fatal(format!(
            "`forEach` has {count} elements, past the limit of {INSTANCES} instances"
        )));
    }
    Ok(())
}

fn secret_key() -> Failure {
    Failure::new("a secret cannot be a `forEach` key, since keys are shown in addresses")
        .help("key the instances by something public, and keep the secret in `each.value`")
}

fn by_key(keyed: Vec<(Value, Value)>, collection: &Value, expansion: Expansion) -> Outcome<Value> {
    let (mut instances, mut shape, mut unknown) = (BTreeMap::new(), collection.shape(), false);
    for (key, item) in keyed {
        shape.join(&key.marks);
        if key.marks.is_secret() {
            return Err(secret_key());
        }
        if key.is_unknown() {
            unknown = true;
            continue;
        }
        let text = key.to_text().map_err(|_| {
            let help = match expansion.key {
                Some(_) => "make `key` give a string",
                None => "add a `key` that names each element, such as `key: ${each.value.name}`",
            };
            Failure::new(format!("{} cannot be a `forEach` key", key.kind())).help(help)
        })?;
        if instances.insert(text, item).is_some() {
            return Err(Failure::new(format!(
                "two elements of `forEach` have the key {}",
                key.quoted()
            ))
            .help("remove the repeat, as with `distinct`, or give a `key` that differs for each"));
        }
    }
    Ok(if unknown {
        Value::unknown(shape)
    } else {
        Value::shaped_map(instances.into_iter().collect(), shape)
    })
}
