//! Refuses what only CloudFormation can evaluate.
//!
//! A config has the properties of a template, so people paste them from one. CloudFormation
//! resolves functions and dynamic references before it calls a type's handler. Nothing says that
//! Cloud Control does, and its other clients resolve them themselves. A password could thus become
//! the very text of its reference.

use caisson_sdk::{Error, Path, Result};
use serde_json::{Map, Value};

use super::schema::{Place, TypeSchema};

/// How each kind of dynamic reference begins, and what to do instead.
const DYNAMIC_REFERENCES: [(&str, &str); 3] = [
    (
        "{{resolve:ssm:",
        "look up the `aws.SSM.Parameter`, and refer to its `Value`",
    ),
    ("{{resolve:ssm-secure:", SECRET_ADVICE),
    ("{{resolve:secretsmanager:", SECRET_ADVICE),
];

const SECRET_ADVICE: &str = "take the value from a `random.password` or a secret variable, or let \
     AWS keep it if the type has a property such as `ManageMasterUserPassword`";

pub(super) fn check(schema: &TypeSchema, config: &Value) -> Result<()> {
    check_at(&schema.root(), &Path::root(), config)
}

fn check_at(place: &Place, path: &Path, value: &Value) -> Result<()> {
    if is_template(place, value) {
        return Ok(());
    }
    match value {
        Value::String(text) => check_text(path, text)?,
        Value::Array(elements) => {
            for (index, element) in elements.iter().enumerate() {
                check_at(&place.items(), &path.index(index), element)?;
            }
        }
        Value::Object(fields) => {
            check_is_no_function(place, path, fields)?;
            for (key, field) in fields {
                check_at(&place.field(key), &path.key(key), field)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// A stack set, for one, holds a template that CloudFormation does evaluate.
fn is_template(place: &Place, value: &Value) -> bool {
    let name = place.path().segments().last();
    if name.is_some_and(|name| name == "TemplateBody") {
        return true;
    }
    match value {
        Value::String(text) => text.contains("Resources") && text.contains("AWS::"),
        _ => {
            let resources = value["Resources"].as_object().into_iter();
            let mut resources = resources.flat_map(Map::values);
            resources.any(|resource| resource["Type"].is_string())
        }
    }
}

fn check_text(path: &Path, text: &str) -> Result<()> {
    for (start, advice) in DYNAMIC_REFERENCES {
        if text.contains(start) {
            let message = format!(
                "only CloudFormation resolves `{start}…}}}}`, so the object would get that very \
                 text; {advice}"
            );
            return Err(Error::invalid(message).at(path.clone()));
        }
    }
    Ok(())
}

fn check_is_no_function(place: &Place, path: &Path, fields: &Map<String, Value>) -> Result<()> {
    let mut entries = fields.iter();
    let (Some((key, argument)), None) = (entries.next(), entries.next()) else {
        return Ok(());
    };
    // Where the schema describes the map, `Ref` may well be the name of a tag or a variable.
    let is_reference = key == "Ref" && argument.is_string() && !place.is_declared();
    let function = if is_reference {
        "`Ref`"
    } else if key.starts_with("Fn::") {
        "`Fn::` functions"
    } else {
        return Ok(());
    };
    let message = format!(
        "only CloudFormation evaluates {function}; write an expression such as `${{x.id}}` or \
         `${{x.Arn}}`. If AWS is to get this as it is, give the document as text"
    );
    Err(Error::invalid(message).at(path.clone()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn checked(type_name: &str, config: &Value) -> Result<()> {
        let schema = TypeSchema::from_table(&format!("AWS::{type_name}")).unwrap();
        check(&schema, config)
    }

    #[test]
    fn a_refusal_gives_the_fix_and_not_the_value() {
        let policy =
            |resource| json!({ "PolicyDocument": { "Statement": [{ "Resource": resource }] } });
        for (config, advice) in [
            (policy(json!({ "Ref": "hush" })), "${x.id}"),
            (
                policy(json!([{ "Fn::GetAtt": ["hush", "Arn"] }])),
                "${x.Arn}",
            ),
            (policy(json!("a-{{resolve:ssm:hush}}")), "aws.SSM.Parameter"),
            (
                policy(json!("{{resolve:ssm-secure:hush}}")),
                "random.password",
            ),
        ] {
            let message = checked("IAM::RolePolicy", &config).unwrap_err().message;
            assert!(
                message.contains(advice) && !message.contains("hush"),
                "{message}"
            );
        }
    }

    #[test]
    fn templates_and_keys_that_only_look_like_functions_pass() {
        let properties = json!({ "A": { "Ref": "a" }, "B": "{{resolve:ssm:b}}" });
        let template = json!({ "Resources": { "A": { "Type": "AWS::SQS::Queue", "Properties": properties } } });
        for (type_name, config) in [
            (
                "CloudFormation::StackSet",
                json!({ "TemplateBody": "{{resolve:ssm:b}}" }),
            ),
            ("SSM::Parameter", json!({ "Value": template.to_string() })),
            ("SSM::Document", json!({ "Content": template })),
            ("SSM::Document", json!({ "Content": { "a": "{{ssm:b}}" } })),
            ("SSM::Parameter", json!({ "Tags": { "Ref": "main" } })),
            (
                "Lambda::Function",
                json!({ "Environment": { "Variables": { "Ref": "main" } } }),
            ),
        ] {
            assert_eq!(checked(type_name, &config), Ok(()), "{config}");
        }
    }
}
