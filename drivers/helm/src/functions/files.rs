//! The methods of `.Files`.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::conversions::to_yaml;
use crate::budget;
use crate::failure::Outcome;
use crate::function::Parameter::{self, Any};
use crate::function::{Arguments, Function};
use crate::glob::Glob;
use crate::value::{List, Map, MapType, Text, Value};

pub(crate) fn method_of_files(name: &[u8]) -> Option<Function> {
    const WITH_PATH: &[Parameter] = &[Any, Parameter::Text];
    let method = match name {
        b"Get" => Function::new(WITH_PATH, |arguments| Ok(named_file(arguments).into())),
        b"GetBytes" => Function::new(WITH_PATH, get_bytes),
        b"Lines" => Function::new(WITH_PATH, lines),
        b"Glob" => Function::new(WITH_PATH, glob),
        b"AsConfig" => Function::new(&[Any], |arguments| by_base_name(arguments, Text::clone)),
        b"AsSecrets" => Function::new(&[Any], as_secrets),
        _ => return None,
    };
    Some(method.carrying_marks())
}

fn content(file: &Value) -> Text {
    file.as_list()
        .and_then(List::as_bytes)
        .cloned()
        .unwrap_or_default()
}

fn named_file(arguments: &Arguments) -> Text {
    content(&arguments.map(0).index(arguments.text(1).as_bytes()))
}

fn get_bytes(arguments: &Arguments) -> Outcome<Value> {
    Ok(List::of_bytes(named_file(arguments)).into())
}

fn lines(arguments: &Arguments) -> Outcome<Value> {
    let file = named_file(arguments);
    let mut lines = Vec::new();
    for line in file.as_bytes().split_inclusive(|byte| *byte == b'\n') {
        budget::spend(8 + line.len() / 8)?;
        lines.push(Text::from_bytes(
            line.strip_suffix(b"\n").unwrap_or(line).to_vec(),
        ));
    }
    Ok(List::of_strings(lines).into())
}

/// Helm takes a malformed pattern to match every file.
fn glob(arguments: &Arguments) -> Outcome<Value> {
    let pattern = Glob::of_files(arguments.str(1))?;
    let matches = Map::new().with_type(MapType::Files);
    for (path, file) in arguments.map(0).entries().iter() {
        budget::spend(4)?;
        let is_match = match &pattern {
            Some(pattern) => pattern.matches(path.as_str())?,
            None => true,
        };
        if is_match {
            matches.insert(path.clone(), file.clone());
        }
    }
    Ok(matches.into())
}

fn as_secrets(arguments: &Arguments) -> Outcome<Value> {
    by_base_name(arguments, |file| BASE64_STANDARD.encode(file).into())
}

fn by_base_name(arguments: &Arguments, encode: fn(&Text) -> Text) -> Outcome<Value> {
    let files = Map::new();
    for (path, file) in arguments.map(0).entries().iter() {
        let file = content(file);
        budget::spend(8 + file.len() / 8)?;
        files.insert(
            path.as_str().rsplit('/').next().unwrap_or_default(),
            encode(&file),
        );
    }
    to_yaml(&Arguments(&[files.into()]))
}
