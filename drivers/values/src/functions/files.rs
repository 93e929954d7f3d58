//! Functions that read files. What they give is exactly what the file holds, or else they fail.

use std::borrow::Cow;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use caisson_model::text::decode;
use caisson_model::values::unpack_file;
use sha2::{Digest, Sha256};

use crate::data::{Failure, Origin, Outcome, Value, budget, fail};
use crate::expr::{self, Env, Frame, Names};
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
fn read(arguments: &[Value], env: &Env, convert: fn(File<'_>) -> Outcome<Value>) -> Outcome<Value> {
    let path = arguments[0].force()?;
    if path.marks.is_secret() {
        return fail("a secret cannot name a file");
    }
    if path.is_unknown() {
        return Ok(path);
    }
    let name = path.to_text()?;
    let packed = env.names().file(&name)?.marked(&path.marks).force()?;
    let Some(text) = packed.as_str() else {
        return Ok(packed);
    };
    let converted = convert(File {
        path: &name,
        bytes: unpack_file(text),
        packed: &packed,
    })?;
    Ok(sops::mark_extracted(converted, &packed.marks).marked(&packed.marks))
}

fn new_text(text: String) -> Outcome<Value> {
    budget::spend_text(text.len())?;
    Ok(text.into())
}

pub(super) fn file(arguments: &[Value], env: &Env) -> Outcome<Value> {
    read(
        arguments,
        env,
        |File {
             path,
             bytes,
             packed,
         }| {
            let Cow::Owned(bytes) = bytes else {
                return Ok(packed.clone());
            };
            let failure = match String::from_utf8(bytes).map_err(|error| decode(error.into_bytes()))
            {
                Ok(text) => return new_text(text),
                // The file is sound, so `try` must not pass it over as if it were missing.
                Err(Ok(_)) => Failure::fatal(format!(
                    "cannot copy `{path}`: the text is UTF-16; save the file as UTF-8"
                )),
                Err(Err(reason)) => Failure::new(format!("cannot read `{path}`: {reason}")),
            };
            Err(failure.help(KEEP_BYTES))
        },
    )
}

pub(super) fn file_to_decode(arguments: &[Value], env: &Env) -> Outcome<Value> {
    read(arguments, env, |File { path, bytes, .. }| {
        match decode(bytes.into_owned()) {
            Ok(text) => {
                let marks = sops::file_marks(path, &text);
                Ok(Value::from(text).marked(&marks))
            }
            Err(reason) => fail(format!("cannot read `{path}`: {reason}")),
        }
    })
}

pub(super) fn filebase64(arguments: &[Value], env: &Env) -> Outcome<Value> {
    read(arguments, env, |file| {
        new_text(BASE64_STANDARD.encode(file.bytes))
    })
}

pub(super) fn filesha256(arguments: &[Value], env: &Env) -> Outcome<Value> {
    read(arguments, env, |file| {
        new_text(hex::encode(Sha256::digest(file.bytes)))
    })
}

pub(super) fn templatefile(arguments: &[Value], env: &Env) -> Outcome<Value> {
    if env.names().is_template_file() {
        return Err(Failure::fatal("a template file cannot call this")
            .help("pass the other's result in as a variable"));
    }
    let (text, variables) = (file(arguments, env)?, arguments[1].force()?);
    if text.is_unknown() || variables.is_unknown() {
        return Value::unknown_among(text.marks.and(&variables.marks), [variables]);
    }
    variables.entries().map(drop)?;
    let origin = Rc::new(Origin::File {
        name: arguments[0].force()?.to_text()?.to_string(),
        secret: false,
    });
    let parsed = expr::parse_template_file(&text.to_text()?);
    let parsed = parsed.map_err(|(failure, range)| failure.moved_to(origin.place(Some(range))))?;
    let names = Rc::new(TemplateFile {
        variables,
        outer: env.names().clone(),
    });
    Ok(parsed
        .evaluate(Frame {
            names,
            origin,
            offset: 0,
        })?
        .marked(&text.marks))
}

/// A template file sees only the variables that it is given.
struct TemplateFile {
    variables: Value,
    outer: Rc<dyn Names>,
}

impl Names for TemplateFile {
    fn lookup(&self, name: &str) -> Outcome<Value> {
        expr::index(&self.variables, &name.into()).map_err(|_| {
            Failure::fatal(format!("the template file was given no variable `{name}`"))
                .help("add it to the map in `templatefile`, or write `$${` for a literal `${`")
        })
    }

    fn file(&self, path: &str) -> Outcome<Value> {
        self.outer.file(path)
    }

    fn permit_nonsensitive(&self) -> Outcome<()> {
        self.outer.permit_nonsensitive()
    }

    fn is_template_file(&self) -> bool {
        true
    }
}
