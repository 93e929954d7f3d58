//! `semver` and `semverCompare`, and what a template sees of a version.

mod constraint;
mod version;

use std::cmp::Ordering;

pub(crate) use constraint::Constraint;
pub(crate) use version::Version;

use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::function::{Arguments, Body, Function, Parameter as P};
use crate::value::{Data, IntType, Object, Serialized, Text, Value};

const POINTER_TYPE: &str = "*semver.Version";

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "semver" => Function::new(&[P::Text], |given| {
            Ok(Value::object(VersionObject {
                version: read_version(given.str(0))?,
                is_pointer: true,
            }))
        }),
        "semverCompare" => Function::new(&[P::Text, P::Text], semver_compare),
        _ => return None,
    })
}

fn read_version(text: &str) -> Outcome<Version> {
    budget::spend(30 + text.len())?;
    Version::parse(text).ok_or_else(|| Failure::new(format!("{text:?} is not a semantic version")))
}

fn semver_compare(given: &Arguments) -> Outcome<Value> {
    let text = given.str(0);
    budget::spend(30 + text.len() * 8)?;
    let Some(constraint) = Constraint::parse(text) else {
        let failure = Failure::new(format!("{text:?} is not a constraint on versions"));
        return Err(failure.help("the constraint comes first, as in `>=1.19-0`"));
    };
    Ok(constraint.admits(&read_version(given.str(1))?).into())
}

/// `semver` gives a pointer, while the methods that derive another version give a struct.
struct VersionObject {
    version: Version,
    is_pointer: bool,
}

impl Object for VersionObject {
    fn type_name(&self) -> &'static str {
        if self.is_pointer {
            POINTER_TYPE
        } else {
            "semver.Version"
        }
    }

    fn kind_name(&self) -> &'static str {
        if self.is_pointer { "ptr" } else { "struct" }
    }

    fn to_text(&self) -> Option<Text> {
        Some(self.version.to_string().into())
    }

    fn serialized(&self) -> Serialized {
        Serialized::As(self.version.to_string().into())
    }

    fn method(&self, name: &str) -> Option<Function> {
        let body: Body = match name {
            "Major" => |given| Ok(number(given, 0)),
            "Minor" => |given| Ok(number(given, 1)),
            "Patch" => |given| Ok(number(given, 2)),
            "Prerelease" => |given| Ok(version_at(given, 0).prerelease.as_str().into()),
            "Metadata" => |given| Ok(version_at(given, 0).metadata.as_str().into()),
            "String" => |given| given[0].to_text().map(Value::from),
            "IncMajor" => |given| increment(given, 0),
            "IncMinor" => |given| increment(given, 1),
            "IncPatch" => |given| increment(given, 2),
            "SetPrerelease" => return Some(Function::new(&[P::Any, P::Text], set_prerelease)),
            "SetMetadata" => return Some(Function::new(&[P::Any, P::Text], set_metadata)),
            _ if !self.is_pointer => return None,
            "Original" => |given| Ok(version_at(given, 0).original.as_str().into()),
            _ => return comparing_method(name),
        };
        Some(Function::new(&[P::Any], body))
    }
}

fn comparing_method(name: &str) -> Option<Function> {
    let body: Body = match name {
        "Compare" => |given| Ok(Value::int(order(given) as i64)),
        "Equal" => |given| Ok(order(given).is_eq().into()),
        "LessThan" => |given| Ok(order(given).is_lt().into()),
        "LessThanEqual" => |given| Ok(order(given).is_le().into()),
        "GreaterThan" => |given| Ok(order(given).is_gt().into()),
        "GreaterThanEqual" => |given| Ok(order(given).is_ge().into()),
        _ => return None,
    };
    Some(Function::new(&[P::Any, P::Object(POINTER_TYPE)], body))
}

fn version_at<'a>(given: &'a Arguments, position: usize) -> &'a Version {
    let object: &VersionObject = given[position].as_object().expect("declared as a version");
    &object.version
}

fn order(given: &Arguments) -> Ordering {
    version_at(given, 0).compare(version_at(given, 1))
}

fn number(given: &Arguments, position: usize) -> Value {
    let number = version_at(given, 0).numbers[position];
    Value::new(Data::Int(number.cast_signed(), IntType::Uint64))
}

fn derived(version: Version) -> Value {
    Value::object(VersionObject {
        version,
        is_pointer: false,
    })
}

/// The next patch after a prerelease is its release.
fn increment(given: &Arguments, position: usize) -> Outcome<Value> {
    let mut version = version_at(given, 0).clone();
    if position < 2 || version.prerelease.is_empty() {
        let next = version.numbers[position].checked_add(1);
        version.numbers[position] = next.ok_or_else(|| Failure::safe("the number is too large"))?;
    }
    version.numbers[position + 1..].fill(0);
    version.prerelease.clear();
    version.metadata.clear();
    Ok(derived(version))
}

fn label(given: &Arguments, is_valid: fn(&str) -> bool) -> Outcome<String> {
    let label = given.str(1);
    budget::spend(label.len())?;
    if !label.is_empty() && !is_valid(label) {
        return Err(Failure::new(format!(
            "{label:?} cannot be part of a version"
        )));
    }
    Ok(label.to_owned())
}

fn set_prerelease(given: &Arguments) -> Outcome<Value> {
    Ok(derived(Version {
        prerelease: label(given, version::is_prerelease)?,
        ..version_at(given, 0).clone()
    }))
}

fn set_metadata(given: &Arguments) -> Outcome<Value> {
    Ok(derived(Version {
        metadata: label(given, version::is_metadata)?,
        ..version_at(given, 0).clone()
    }))
}
