//! The functions that expressions can call.

mod charsets;
mod collections;
mod control;
mod csv;
mod encoding;
mod files;
mod format;
mod gzip;
mod hashes;
mod left_out;
mod network;
mod numbers;
mod paths;
mod pattern_classes;
mod patterns;
mod rsa;
mod sets;
mod strings;
mod templates;
mod times;

use crate::data::{Failure, Marks, Outcome, Value, budget, fail};
use crate::expr::Env;
use crate::sops;
use hashes::Hash;

pub(crate) struct Function {
    pub(crate) name: &'static str,
    least: usize,
    most: usize,
    body: Body,
}

/// How much of its arguments a function looks at, which decides the marks of its result.
#[derive(Clone, Copy)]
enum Body {
    /// The function needs every leaf. It runs only when all are known, and the result takes all
    /// their marks.
    Whole(fn(&[Value]) -> Outcome<Value>),
    /// The function needs only the outermost layer to be known. It passes each leaf on with its own
    /// marks.
    Outer(fn(&[Value]) -> Outcome<Value>),
    /// The function itself forces whatever it needs.
    Deferred(fn(&[Value], &Env) -> Outcome<Value>),
    /// The function gives a digest of a string, and is marked as `Whole` is.
    TextHash(Hash),
    /// The function gives a digest of the file that its argument names.
    FileHash(Hash),
}

use Body::{Deferred, FileHash, Outer, TextHash, Whole};

const ANY: usize = usize::MAX;

const fn function(name: &'static str, least: usize, most: usize, body: Body) -> Function {
    Function {
        name,
        least,
        most,
        body,
    }
}

static FUNCTIONS: &[Function] = &[
    function("abs", 1, 1, Whole(numbers::abs)),
    function("alltrue", 1, 1, Whole(collections::alltrue)),
    function("anytrue", 1, 1, Whole(collections::anytrue)),
    function("base64decode", 1, 1, Whole(encoding::base64decode)),
    function("base64encode", 1, 1, Whole(encoding::base64encode)),
    function("base64gunzip", 1, 1, Whole(gzip::base64gunzip)),
    function("base64gzip", 1, 1, Whole(gzip::base64gzip)),
    function("base64sha256", 1, 1, TextHash(hashes::base64sha256)),
    function("base64sha512", 1, 1, TextHash(hashes::base64sha512)),
    function("basename", 1, 1, Whole(paths::basename)),
    function("can", 1, 1, Deferred(control::can)),
    function("ceil", 1, 1, Whole(numbers::ceil)),
    function("chomp", 1, 1, Whole(strings::chomp)),
    function("chunklist", 2, 2, Outer(collections::chunklist)),
    function("cidrcontains", 2, 2, Whole(network::cidrcontains)),
    function("cidrhost", 2, 2, Whole(network::cidrhost)),
    function("cidrnetmask", 1, 1, Whole(network::cidrnetmask)),
    function("cidrsubnet", 3, 3, Whole(network::cidrsubnet)),
    function("cidrsubnets", 1, ANY, Whole(network::cidrsubnets)),
    function("coalesce", 1, ANY, Deferred(control::coalesce)),
    function("coalescelist", 1, ANY, Deferred(control::coalescelist)),
    function("compact", 1, 1, Outer(collections::compact)),
    function("concat", 1, ANY, Outer(collections::concat)),
    function("contains", 2, 2, Whole(collections::contains)),
    function("csvdecode", 1, 1, Whole(csv::csvdecode)),
    function("dirname", 1, 1, Whole(paths::dirname)),
    function("distinct", 1, 1, Whole(sets::distinct)),
    function("element", 2, 2, Outer(collections::element)),
    function("endswith", 2, 2, Whole(strings::endswith)),
    function("ephemeralasnull", 1, 1, Deferred(control::ephemeralasnull)),
    function("file", 1, 1, Deferred(files::file)),
    function("filebase64", 1, 1, Deferred(files::filebase64)),
    function("filebase64sha256", 1, 1, FileHash(hashes::base64sha256)),
    function("filebase64sha512", 1, 1, FileHash(hashes::base64sha512)),
    function("fileexists", 1, 1, Deferred(files::fileexists)),
    function("filemd5", 1, 1, FileHash(hashes::md5)),
    function("fileset", 2, 2, Deferred(files::fileset)),
    function("filesha1", 1, 1, FileHash(hashes::sha1)),
    function("filesha256", 1, 1, FileHash(hashes::sha256)),
    function("filesha512", 1, 1, FileHash(hashes::sha512)),
    function("flatten", 1, 1, Outer(collections::flatten)),
    function("floor", 1, 1, Whole(numbers::floor)),
    function("format", 1, ANY, Whole(format::format)),
    function("formatdate", 2, 2, Whole(times::formatdate)),
    function("formatlist", 1, ANY, Outer(format::formatlist)),
    function("indent", 2, 2, Whole(strings::indent)),
    function("index", 2, 2, Whole(collections::index)),
    function("issensitive", 1, 1, Deferred(control::issensitive)),
    function("join", 2, ANY, Whole(strings::join)),
    function("jsondecode", 1, 1, Whole(encoding::jsondecode)),
    function("jsonencode", 1, 1, Whole(encoding::jsonencode)),
    function("keys", 1, 1, Outer(collections::keys)),
    function("length", 1, 1, Outer(collections::length)),
    function("log", 2, 2, Whole(numbers::log)),
    function("lookup", 2, 3, Deferred(control::lookup)),
    function("lower", 1, 1, Whole(strings::lower)),
    function("matchkeys", 3, 3, Whole(sets::matchkeys)),
    function("max", 1, ANY, Whole(numbers::max)),
    function("md5", 1, 1, TextHash(hashes::md5)),
    function("merge", 0, ANY, Outer(collections::merge)),
    function("min", 1, ANY, Whole(numbers::min)),
    function("nonsensitive", 1, 1, Deferred(control::nonsensitive)),
    function("one", 1, 1, Outer(collections::one)),
    function("parseint", 2, 2, Whole(numbers::parseint)),
    function("pow", 2, 2, Whole(numbers::pow)),
    function("range", 1, 3, Whole(numbers::range)),
    function("regex", 2, 2, Whole(patterns::regex)),
    function("regexall", 2, 2, Whole(patterns::regexall)),
    function("replace", 3, 3, Whole(patterns::replace)),
    function("reverse", 1, 1, Outer(collections::reverse)),
    function("rsadecrypt", 2, 2, Whole(rsa::rsadecrypt)),
    function("sensitive", 1, 1, Deferred(control::sensitive)),
    function("setintersection", 1, ANY, Whole(sets::setintersection)),
    function("setproduct", 2, ANY, Outer(sets::setproduct)),
    function("setsubtract", 2, 2, Whole(sets::setsubtract)),
    function("setunion", 1, ANY, Whole(sets::setunion)),
    function("sha1", 1, 1, TextHash(hashes::sha1)),
    function("sha256", 1, 1, TextHash(hashes::sha256)),
    function("sha512", 1, 1, TextHash(hashes::sha512)),
    function("signum", 1, 1, Whole(numbers::signum)),
    function("slice", 3, 3, Outer(collections::slice)),
    function("sort", 1, 1, Whole(strings::sort)),
    function("split", 2, 2, Whole(strings::split)),
    function("startswith", 2, 2, Whole(strings::startswith)),
    function("strcontains", 2, 2, Whole(strings::strcontains)),
    function("strrev", 1, 1, Whole(strings::strrev)),
    function("substr", 3, 3, Whole(strings::substr)),
    function("sum", 1, 1, Whole(numbers::sum)),
    function("templatefile", 2, 2, Deferred(templates::templatefile)),
    function("templatestring", 2, 2, Deferred(templates::templatestring)),
    function("textdecodebase64", 2, 2, Whole(charsets::textdecodebase64)),
    function("textencodebase64", 2, 2, Whole(charsets::textencodebase64)),
    function("timeadd", 2, 2, Whole(times::timeadd)),
    function("timecmp", 2, 2, Whole(times::timecmp)),
    function("title", 1, 1, Whole(strings::title)),
    function("tobool", 1, 1, Whole(encoding::tobool)),
    function("tolist", 1, 1, Outer(sets::tolist)),
    function("tomap", 1, 1, Outer(sets::tomap)),
    function("tonumber", 1, 1, Whole(encoding::tonumber)),
    function("toset", 1, 1, Whole(sets::toset)),
    function("tostring", 1, 1, Whole(encoding::tostring)),
    function("transpose", 1, 1, Whole(collections::transpose)),
    function("trim", 2, 2, Whole(strings::trim)),
    function("trimprefix", 2, 2, Whole(strings::trimprefix)),
    function("trimspace", 1, 1, Whole(strings::trimspace)),
    function("trimsuffix", 2, 2, Whole(strings::trimsuffix)),
    function("try", 1, ANY, Deferred(control::first_that_works)),
    function("upper", 1, 1, Whole(strings::upper)),
    function("urldecode", 1, 1, Whole(encoding::urldecode)),
    function("urlencode", 1, 1, Whole(encoding::urlencode)),
    function("uuidv5", 2, 2, Whole(hashes::uuidv5)),
    function("values", 1, 1, Outer(collections::values)),
    function("yamldecode", 1, 1, Whole(encoding::yamldecode)),
    function("yamlencode", 1, 1, Whole(encoding::yamlencode)),
    function("zipmap", 2, 2, Outer(collections::zipmap)),
];

/// `file` stands for this function where it is the argument of a decoder.
pub(crate) static FILE_TO_DECODE: Function =
    function("file", 1, 1, Deferred(files::file_to_decode));

/// These functions refuse some arguments of the right types, and so are what `try` is used for.
const PARTIAL: &[&str] = &[
    "base64decode",
    "base64gunzip",
    "chunklist",
    "cidrcontains",
    "cidrhost",
    "cidrnetmask",
    "cidrsubnet",
    "cidrsubnets",
    "coalesce",
    "coalescelist",
    "csvdecode",
    "element",
    "file",
    "filebase64",
    "filebase64sha256",
    "filebase64sha512",
    "fileexists",
    "filemd5",
    "fileset",
    "filesha1",
    "filesha256",
    "filesha512",
    "formatdate",
    "indent",
    "index",
    "jsondecode",
    "log",
    "matchkeys",
    "one",
    "parseint",
    "pow",
    "regex",
    "rsadecrypt",
    "signum",
    "slice",
    "sum",
    "templatefile",
    "templatestring",
    "textdecodebase64",
    "textencodebase64",
    "timeadd",
    "timecmp",
    "tobool",
    "tonumber",
    "urldecode",
    "uuidv5",
    "yamldecode",
    "zipmap",
];

pub(crate) fn find(name: &str) -> Outcome<&'static Function> {
    if let Some(failure) = left_out::explain(name) {
        return Err(failure);
    }
    FUNCTIONS
        .iter()
        .find(|function| function.name == name)
        .ok_or_else(|| {
            let help = match caisson_model::nearest(name, FUNCTIONS.iter().map(|known| known.name))
            {
                Some(near) => format!("did you mean `{near}`?"),
                None => "docs/expressions.md lists the functions".into(),
            };
            Failure::new(format!("there is no function `{name}`")).help(help)
        })
}

impl Function {
    pub(crate) fn catches_failures(&self) -> bool {
        matches!(self.name, "try" | "can")
    }

    pub(crate) fn may_skip_arguments(&self) -> bool {
        matches!(self.body, Deferred(_) | FileHash(_))
    }

    pub(crate) fn check_count(&self, given: usize) -> Outcome<()> {
        let wanted = match (self.least, self.most) {
            (least, most) if (least..=most).contains(&given) => return Ok(()),
            (1, 1) => "1 argument".into(),
            (1, ANY) => "at least 1 argument".into(),
            (least, ANY) => format!("at least {least} arguments"),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} to {most} arguments"),
        };
        fail(format!("`{}` takes {wanted}, not {given}", self.name))
    }

    pub(crate) fn call(&self, arguments: Vec<Value>, env: &Env) -> Outcome<Value> {
        let outcome = match self.body {
            Whole(body) => call_whole(&body, &arguments),
            TextHash(hash) => call_whole(&|text| hashes::of_text(hash, &text[0]), &arguments),
            FileHash(hash) => files::hash(hash, &arguments, env),
            Outer(body) => call_outer(body, &arguments),
            Deferred(body) => body(&arguments, env),
        };
        let may_fail = |result: &Value| result.is_unknown() && PARTIAL.contains(&self.name);
        outcome
            .map(|result| {
                if may_fail(&result) {
                    result.marked(&Marks::MAY_FAIL)
                } else {
                    result
                }
            })
            .map_err(|failure| {
                if failure.has_place() {
                    failure
                } else {
                    failure.within(&format!("`{}`", self.name))
                }
            })
    }
}

fn call_whole(body: &dyn Fn(&[Value]) -> Outcome<Value>, arguments: &[Value]) -> Outcome<Value> {
    let mut arguments = arguments
        .iter()
        .map(Value::force_deep)
        .collect::<Outcome<Vec<_>>>()?;
    let mut marks = all_marks(&arguments);
    if marks.is_encrypted() {
        // A whole SOPS document can still be decrypted after it is encoded.
        arguments = arguments.iter().map(sops::release_documents).collect();
        marks = all_marks(&arguments);
    }
    if arguments.iter().any(|argument| argument.summary().unknown) {
        return Ok(Value::unknown(marks));
    }
    let result = body(&arguments).map_err(|failure| failure.marked(&marks))?;
    if let Some(text) = result.as_str() {
        budget::spend_text(text.len())?;
    }
    Ok(sops::mark_extracted(result, &marks).marked(&marks))
}

fn call_outer(body: fn(&[Value]) -> Outcome<Value>, arguments: &[Value]) -> Outcome<Value> {
    let arguments = force_each(arguments.iter().cloned())?;
    if arguments.iter().any(Value::is_unknown) {
        return Value::unknown_among(shapes(&arguments), arguments);
    }
    body(&arguments).map_err(|failure| failure.marked(&shapes(&arguments)))
}

fn force_each(values: impl Iterator<Item = Value>) -> Outcome<Vec<Value>> {
    values.map(|value| value.force()).collect()
}

fn all_marks(values: &[Value]) -> Marks {
    values.iter().fold(Marks::default(), |marks, value| {
        marks.and(&value.all_marks())
    })
}

fn shapes(values: &[Value]) -> Marks {
    values
        .iter()
        .fold(Marks::default(), |marks, value| marks.and(&value.shape()))
}
