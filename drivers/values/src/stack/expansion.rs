//! The instances of a `forEach`.

use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_model::FieldPath;
use caisson_model::limits::INSTANCES;

use super::names::EvaluationSite;
use super::world::World;
use crate::data::{Cell, Data, Failure, Marks, Origin, Outcome, Text, Value};
use crate::evaluator::{self, Expansion};
use crate::{expr, sops};

/// Returns the site that the engine describes, with its `each` if it is an instance's.
pub(super) fn site(world: &Rc<World>, site: &evaluator::Site) -> EvaluationSite {
    let each = site.each.as_ref().map(|each| {
        let (instances, key) = (
            instances(world, site.scope, each.expansion),
            Value::from(each.key.as_str()),
        );
        let own_key = key.clone();
        let value = Value::lazy(move || {
            let instances = instances.force()?;
            // The engine asks about a key that has gone, for its guards. `try` would turn an
            // error into a guess.
            if let (Some(map), Some(key)) = (instances.as_map(), own_key.as_str())
                && map.get(key).is_none()
            {
                return Ok(Value::unknown(instances.shape().and(&Marks::MAY_FAIL)));
            }
            expr::index(&instances, &own_key)
        });
        Value::map(vec![("key".into(), key), ("value".into(), value)])
    });
    EvaluationSite {
        each,
        ..EvaluationSite::in_scope(world, site.scope)
    }
}

/// Returns a map from each instance's key to its `each.value`, worked out once for them all.
pub(super) fn instances(world: &Rc<World>, scope: u32, of: Expansion) -> Value {
    world.expansion(scope, of, || {
        let world = world.clone();
        Cell::computed(move || expand(&world, scope, of))
    })
}

/// Returns a map from each key to its element, whose shape has the marks of the keys.
fn expand(world: &Rc<World>, scope: u32, expansion: Expansion) -> Outcome<Value> {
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
