//! Functions that read files. What they give is exactly what the file holds, or else they fail.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use caisson_model::file_query::{FileQuery, decode_answer};
use caisson_model::text::decode;
use caisson_model::values::unpack_file;

use super::hashes::Hash;
use super::paths;
use super::sets::set_of;
use crate::data::{Failure, Outcome, Value, budget, fail};
use crate::expr::Env;
use crate::sops;

const KEEP_BYTES: &str =
    "`filebase64` keeps the bytes as they are, for a field such as `contentBase64` of `fs.file`";

/// A file that the host has supplied.
struct File<'a> {
    path: &'a str,
    bytes: Cow<'a, [u8]>,
    /// The file as the host sent it, which is its text if `bytes` is borrowed.
    packed: &'a Value,
}

/// Returns what `convert` makes of the file that the first argument names. That is unknown until
/// the host supplies the file.
fn read(
    arguments: &[Value],
    env: &Env,
    convert: &dyn Fn(File<'_>) -> Outcome<Value>,
) -> Outcome<Value> {
    let path = path_argument(&arguments[0])?;
    let Some(name) = path.as_str() else {
        return Ok(path);
    };
    let packed = env.names().file(name)?.marked(&path.marks).force()?;
    let Some(text) = packed.as_str() else {
        return Ok(packed);
    };
    let converted = convert(File {
        path: name,
        bytes: unpack_file(text),
        packed: &packed,
    })?;
    Ok(sops::mark_extracted(converted, &packed.marks).marked(&packed.marks))
}

/// Returns a path as a string, or else an unknown.
fn path_argument(argument: &Value) -> Outcome<Value> {
    let path = argument.force()?;
    if path.marks.is_secret() {
        return Err(named_by_secret());
    }
    if path.is_unknown() {
        return Ok(path);
    }
    let text = path.to_text()?;
    // The host takes a path with this in it for a request of another kind.
    if text.contains('\0') {
        return fail("a path cannot hold a NUL character");
    }
    Ok(Value::from(text).marked(&path.marks))
}

pub(super) fn named_by_secret() -> Failure {
    Failure::new("a secret cannot name a file")
}

fn new_text(text: String) -> Outcome<Value> {
    budget::spend_text(text.len())?;
    Ok(text.into())
}

pub(super) fn file(arguments: &[Value], env: &Env) -> Outcome<Value> {
    read(arguments, env, &|File {
                               path,
                               bytes,
                               packed,
                           }| {
        let Cow::Owned(bytes) = bytes else {
            return Ok(packed.clone());
        };
        let failure = match String::from_utf8(bytes).map_err(|error| decode(error.into_bytes())) {
            Ok(text) => return new_text(text),
            // The file is sound, so `try` must not pass it over as if it were missing.
            Err(Ok(_)) => Failure::fatal(format!(
                "cannot copy `{path}`: the text is UTF-16; save the file as UTF-8"
            )),
            Err(Err(reason)) => Failure::new(format!("cannot read `{path}`: {reason}")),
        };
        Err(failure.help(KEEP_BYTES))
    })
}

pub(super) fn file_to_decode(arguments: &[Value], env: &Env) -> Outcome<Value> {
    read(
        arguments,
        env,
        &|File { path, bytes, .. }| match decode(bytes.into_owned()) {
            Ok(text) => {
                let marks = sops::file_marks(path, &text);
                Ok(Value::from(text).marked(&marks))
            }
            Err(reason) => fail(format!("cannot read `{path}`: {reason}")),
        },
    )
}

pub(super) fn filebase64(arguments: &[Value], env: &Env) -> Outcome<Value> {
    read(arguments, env, &|file| {
        new_text(BASE64_STANDARD.encode(&*file.bytes))
    })
}

pub(super) fn hash(hash: Hash, arguments: &[Value], env: &Env) -> Outcome<Value> {
    read(arguments, env, &|file| new_text(hash(&file.bytes)))
}

pub(super) fn fileexists(arguments: &[Value], env: &Env) -> Outcome<Value> {
    let path = path_argument(&arguments[0])?;
    let Some(name) = path.as_str() else {
        return Ok(path);
    };
    let context = format!("cannot look for `{name}`");
    let exists = ask(FileQuery::Exists(name), &context, env, &|found| {
        (!found.is_empty()).into()
    });
    Ok(exists?.marked(&path.marks))
}

pub(super) fn fileset(arguments: &[Value], env: &Env) -> Outcome<Value> {
    let (folder, pattern) = (path_argument(&arguments[0])?, path_argument(&arguments[1])?);
    let marks = folder.marks.clone().and(&pattern.marks);
    let (Some(folder), Some(pattern)) = (folder.as_str(), pattern.as_str()) else {
        return Ok(Value::unknown(marks));
    };
    let folder = paths::shortest(folder);
    let pattern = paths::shortest(&format!("{folder}/{pattern}"));
    let context = format!("cannot list `{pattern}`");
    let files = ask(FileQuery::Matches(&pattern), &context, env, &|found| {
        let from_folder = |path: &String| paths::relative(&folder, path).into();
        set_of(&found.iter().map(from_folder).collect::<Vec<_>>())
    });
    Ok(files?.marked(&marks))
}

/// Returns what `convert` makes of the paths that the host finds. That is unknown until it answers.
fn ask(
    query: FileQuery<'_>,
    context: &str,
    env: &Env,
    convert: &dyn Fn(&[String]) -> Value,
) -> Outcome<Value> {
    let answer = env.names().file(&query.to_path())?.force()?;
    let Some(text) = answer.as_str() else {
        return Ok(answer);
    };
    let found = decode_answer(text).map_err(|reason| Failure::new(reason).within(context))?;
    for path in &found {
        budget::spend_text(path.len())?;
    }
    Ok(convert(&found))
}
