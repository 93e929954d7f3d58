//! The functions that Helm adds to Sprig's, and the methods of its built-in objects.

mod conversions;
mod files;
mod values;

pub(crate) use files::method_of_files;
pub(crate) use values::{method_of_values, table_at, value_at};

use crate::failure::{Cause, Failure, Outcome};
use crate::function::Parameter::{Any, Text};
use crate::function::{Arguments, Function};
use crate::value::{ListType, Value};

/// This is the type of `.Capabilities.APIVersions`.
pub(crate) const VERSION_SET: ListType = ListType::Named("common.VersionSet");

pub(crate) fn find(name: &str) -> Option<Function> {
    let function = match name {
        "toYaml" => Function::new(&[Any], conversions::to_yaml),
        "mustToYaml" => Function::new(&[Any], conversions::must_to_yaml),
        "toYamlPretty" => Function::new(&[Any], conversions::to_yaml_pretty),
        "toJson" => Function::new(&[Any], conversions::to_json),
        "mustToJson" => Function::new(&[Any], conversions::must_to_json),
        "toToml" => Function::new(&[Any], conversions::to_toml),
        "mustToToml" => Function::new(&[Any], conversions::must_to_toml),
        "fromYaml" => Function::new(&[Text], conversions::from_yaml),
        "fromYamlArray" => Function::new(&[Text], conversions::from_yaml_array),
        "fromJson" => Function::new(&[Text], conversions::from_json),
        "fromJsonArray" => Function::new(&[Text], conversions::from_json_array),
        "fromToml" => Function::new(&[Text], conversions::from_toml),
        "required" => Function::new(&[Text, Any], required),
        "fail" => Function::new(&[Text], fail),
        // Helm resolves no name either, unless it is told to.
        "getHostByName" => Function::new(&[Text], |_| Ok("".into())),
        _ => return None,
    };
    Some(function.carrying_marks())
}

pub(crate) fn method_of_list(list_type: ListType, name: &[u8]) -> Option<Function> {
    (name == b"Has" && list_type == VERSION_SET).then(|| Function::new(&[Any, Text], has_version))
}

fn has_version(arguments: &Arguments) -> Outcome<Value> {
    let is_wanted = |version: &Value| version.as_text() == Some(arguments.text(1));
    Ok(arguments.list(0).iter().any(is_wanted).into())
}

fn required(arguments: &Arguments) -> Outcome<Value> {
    let value = &arguments[1];
    if value.is_nil() || value.as_text().is_some_and(|text| text.is_empty()) {
        return fail(arguments);
    }
    Ok(value.clone())
}

fn fail(arguments: &Arguments) -> Outcome<Value> {
    let message = arguments.text(0).masked();
    let message = match message.trim() {
        "" => "the chart refuses these values, and gives no reason",
        trimmed => trimmed,
    };
    Err(Failure::with_cause(Cause::Chart, message))
}
