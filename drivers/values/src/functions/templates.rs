//! `templatefile` and `templatestring`.

use std::rc::Rc;

use caisson_model::limits::NESTING_DEPTH;
use hcl_edit::Ident;

use super::encoding::decoded;
use super::files;
use crate::data::{Failure, Origin, Outcome, Value, budget, fail};
use crate::expr::{self, Env, Frame, Names, Parsed};

/// A call takes as much of the call stack as this many levels of an expression.
const LEVELS_OF_A_CALL: usize = 4;

pub(super) fn templatefile(arguments: &[Value], env: &Env) -> Outcome<Value> {
    let (text, variables) = (files::file(arguments, env)?, arguments[1].force()?);
    if text.is_unknown() || variables.is_unknown() {
        return Value::unknown_among(text.marks.and(&variables.marks), [variables]);
    }
    let origin = Rc::new(Origin::File {
        name: arguments[0].force()?.to_text()?.to_string(),
        secret: false,
    });
    let source = text.to_text()?;
    if env.names().template_depth() > 0 {
        // Templates that call each other can multiply the work, which must then be paid for.
        budget::spend_text(source.len())?;
    }
    let parsed = expr::parse_template_file(&source);
    let parsed = parsed.map_err(|(failure, range)| failure.moved_to(origin.place(Some(range))))?;
    let names = Rc::new(TemplateNames::new(Source::File, &parsed, variables, env)?);
    let frame = Frame {
        names,
        origin,
        offset: 0,
    };
    Ok(parsed.evaluate(frame)?.marked(&text.marks))
}

pub(super) fn templatestring(arguments: &[Value], env: &Env) -> Outcome<Value> {
    let (text, variables) = (arguments[0].force()?, arguments[1].force()?);
    if text.is_unknown() || variables.is_unknown() {
        return Value::unknown_among(text.marks.and(&variables.marks), [variables]);
    }
    let source = text.to_text()?;
    budget::spend_text(source.len())?;
    if !text.marks.is_secret() {
        return Ok(render(Source::Text, &source, variables, env)?.marked(&text.marks));
    }
    // Any message may quote the template, so no part of the result may be left to fail later.
    let rendered = render(Source::SecretText, &source, variables, env)
        .and_then(|result| result.force_deep())
        .map_err(|failure| failure.reworded("the template failed, and is secret"))?;
    Ok(decoded(&rendered, &text)?.marked(&text.marks))
}

fn render(source: Source, text: &str, variables: Value, env: &Env) -> Outcome<Value> {
    let parsed = expr::parse_template_string(text).map_err(|(failure, range)| {
        let line = text[..range.start].matches('\n').count() + 1;
        failure.within(&format!("line {line}"))
    })?;
    let names = TemplateNames::new(source, &parsed, variables, env)?;
    for (name, _) in names.variables.entries()? {
        if Ident::try_new(&*name).is_err() {
            let name = Value::from(name).marked(&names.variables.shape()).quoted();
            return fail(format!("{name} cannot be the name of a variable"));
        }
    }
    for (name, _) in &parsed.names {
        names.lookup(name)?;
    }
    parsed.evaluate_within(env, Rc::new(names))
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    File,
    Text,
    SecretText,
}

/// A template sees only the variables that it is given.
struct TemplateNames {
    source: Source,
    variables: Value,
    outer: Rc<dyn Names>,
    depth: usize,
}

impl TemplateNames {
    fn new(source: Source, parsed: &Parsed, variables: Value, env: &Env) -> Outcome<Self> {
        variables.entries().map(drop)?;
        let outer = env.names().clone();
        let depth = outer.template_depth() + parsed.depth + LEVELS_OF_A_CALL;
        // The parser has already judged the depth of a template that stands alone.
        if outer.template_depth() > 0 && depth > NESTING_DEPTH {
            return Err(budget::too_deep().help("look for a template that renders itself"));
        }
        Ok(Self {
            source,
            variables,
            outer,
            depth,
        })
    }
}

impl Names for TemplateNames {
    fn lookup(&self, name: &str) -> Outcome<Value> {
        let (what, function) = match self.source {
            Source::File => ("template file", "templatefile"),
            Source::Text | Source::SecretText => ("template", "templatestring"),
        };
        expr::index(&self.variables, &name.into()).map_err(|_| {
            Failure::fatal(format!("the {what} was given no variable `{name}`")).help(format!(
                "add it to the map in `{function}`, or write `$${{` for a literal `${{`"
            ))
        })
    }

    fn file(&self, path: &str) -> Outcome<Value> {
        if self.source == Source::SecretText {
            return Err(files::named_by_secret().into_fatal());
        }
        self.outer.file(path)
    }

    fn permit_nonsensitive(&self) -> Outcome<()> {
        self.outer.permit_nonsensitive()
    }

    fn template_depth(&self) -> usize {
        self.depth
    }
}
