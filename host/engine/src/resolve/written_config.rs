//! Holds a config against its schema, with each mistake placed where it was written.

use std::borrow::Cow;

use caisson_model::values::Template;
use caisson_model::{Diagnostic, FieldPath, Segment, Span, Value};
use caisson_syntax::Node;

use crate::drivers::compiled_type::CompiledType;
use crate::drivers::marks::mark_config;
use crate::schema::compiled::Schema;
use crate::schema::violation::Violation;
use crate::session::Session;

/// Makes a template of a block's body. Under the given keys, a bare scalar such as `0644` keeps its
/// spelling where the schema wants text.
pub(super) fn template_for_schema(body: &Node, keys: &[&str], schema: &Schema) -> Template {
    let mut template = body.to_template();
    for key in keys {
        if let Some(yaml) = body.get(key)
            && let Some(tree) = template.tree.get_mut(&FieldPath::key(*key).0)
        {
            schema.keep_spelling(yaml, tree);
        }
    }
    template
}

/// Takes `config` out of the evaluated body of a resource, converts its scalars, and marks its
/// secrets.
pub(super) fn take_config(
    session: &Session,
    resource_type: &CompiledType,
    body: &mut Value,
) -> Value {
    let mut config = match body.remove(&FieldPath::key("config").0) {
        None | Some(Value::Null) => Value::empty_map(),
        Some(config) => config,
    };
    resource_type.config_schema.coerce(&mut config);
    mark_config(&resource_type.description, &mut config);
    session.secrets.learn(&config);
    config
}

/// A lookup gives only the fields that find its object, so none is required of it.
pub(super) fn check_config(
    session: &Session,
    resource_type: &CompiledType,
    written_body: &Node,
    config: &Value,
    is_lookup: bool,
) -> Vec<Diagnostic> {
    let schema = &resource_type.config_schema;
    let config = without_invented_values(session, config);
    let mut violations = if is_lookup {
        schema.check_partial(&config)
    } else {
        schema.check(&config)
    };
    for violation in &mut violations {
        explain_output_in_config(resource_type, violation);
    }
    place_violations(written_body, "config", violations)
}

/// The type's reference lists such a field, so calling it unknown would puzzle its reader.
fn explain_output_in_config(resource_type: &CompiledType, violation: &mut Violation) {
    let [Segment::Key(name)] = &violation.path.0[..] else {
        return;
    };
    let is_in = |schema: &Schema| schema.fields().iter().any(|(field, _)| field == name);
    if violation.at_key
        && is_in(&resource_type.outputs_schema)
        && !is_in(&resource_type.config_schema)
    {
        violation.message = format!("`{name}` is an output, so a config cannot set it");
        if !violation
            .help
            .as_ref()
            .is_some_and(|it| it.starts_with("did you mean"))
        {
            violation.help = Some("remove it; a reference can still read it".to_owned());
        }
    }
}

/// An invented id stands for a real one, whose form the simulated world does not know. No one text
/// could match the patterns of all the fields that may refer to it, so it is checked as an unknown.
fn without_invented_values<'v>(session: &Session, config: &'v Value) -> Cow<'v, Value> {
    let mut checked = Cow::Borrowed(config);
    if let Some(is_invented) = session.is_invented {
        config.for_each_leaf(&mut |path, leaf| {
            if leaf.as_str().is_some_and(is_invented) {
                checked.to_mut().set(path, Value::Unknown);
            }
        });
    }
    checked
}

/// `key` is where the config is in the body, such as `config` or `readConfig`.
pub(super) fn place_violations(
    body: &Node,
    key: &str,
    violations: Vec<Violation>,
) -> Vec<Diagnostic> {
    let mut mistakes = Vec::new();
    for violation in violations {
        let path = under_key(key, &violation.path);
        let range = if violation.at_key {
            body.locate_key(&path)
        } else {
            body.locate(&path, None)
        };
        let mut mistake = Diagnostic::error(violation.message).at(Span {
            range,
            ..body.span()
        });
        mistake.help = violation.help;
        mistakes.push(mistake);
    }
    mistakes
}

pub(super) fn under_key(key: &str, path: &FieldPath) -> FieldPath {
    let mut segments = vec![Segment::Key(key.to_owned())];
    segments.extend_from_slice(&path.0);
    FieldPath(segments)
}
