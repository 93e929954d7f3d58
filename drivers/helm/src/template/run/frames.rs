//! Entering and leaving templates, for `template`, `include` and `tpl`.

use std::rc::Rc;

use caisson_model::limits::INCLUDE_DEPTH;

use super::{Machine, settle};
use crate::failure::{Failure, Outcome};
use crate::template::compile;
use crate::template::program::{Body, Program, Source};
use crate::value::{Secrecy, Text, TextBuilder, Value};
use crate::{budget, draws, search};

/// Go allows the `template` action this depth.
const TEMPLATE_DEPTH: usize = 100_000;

/// Go prints this for a missing value. Helm removes it from what each file and each `tpl` gives,
/// but not from what `include` gives.
pub(super) const NO_VALUE: &[u8] = b"<no value>";

#[derive(Clone)]
pub(super) struct Template {
    pub(super) program: Rc<Program>,
    pub(super) body: Body,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// It prints where its caller prints.
    Template,
    Include,
    Tpl,
}

pub(super) struct Frame {
    pub(super) program: Rc<Program>,
    pub(super) first_slot: usize,
    /// The caller goes on at this instruction.
    pub(super) resume: u32,
    pub(super) name: Option<Text>,
    purpose: Purpose,
    /// This is what the caller had printed, unless the frame adds to that.
    outer_output: Option<TextBuilder>,
    /// A whole file counts its draws by itself, and these are the counts of its caller.
    outer_draws: Option<draws::Scope>,
}

impl Machine {
    fn find(&self, name: &Text) -> Outcome<Option<Template>> {
        let mut found = self.templates.get(name.as_bytes()).cloned();
        for program in &self.overlays {
            budget::spend(program.definitions.len())?;
            for (defined, body) in &program.definitions {
                if defined == name && (!body.is_empty || found.is_none()) {
                    found = Some(Template {
                        program: program.clone(),
                        body: *body,
                    });
                }
            }
        }
        Ok(found)
    }

    pub(super) fn enter_named(
        &mut self,
        name: &Text,
        argument: Value,
        purpose: Purpose,
    ) -> Outcome<()> {
        budget::spend(name.len())?;
        let Some(template) = self.find(name)? else {
            let failure = Failure::safe(format!("there is no template `{}`", name.masked()));
            return Err(failure.help(
                "check its name, and that the chart which defines it is in `charts/` and enabled",
            ));
        };
        self.enter(template, Some(name.clone()), argument, purpose)
    }

    fn enter(
        &mut self,
        Template { program, body }: Template,
        name: Option<Text>,
        mut argument: Value,
        purpose: Purpose,
    ) -> Outcome<()> {
        budget::spend(8 + body.slots as usize)?;
        let is_captured = purpose != Purpose::Template;
        if is_captured && self.include_depth == INCLUDE_DEPTH {
            return Err(too_deep("`include` and `tpl` nest", INCLUDE_DEPTH));
        }
        if self.frames.len() == TEMPLATE_DEPTH {
            return Err(too_deep("templates nest", TEMPLATE_DEPTH));
        }
        self.include_depth += usize::from(is_captured);
        if purpose == Purpose::Tpl && !program.definitions.is_empty() {
            self.overlays.push(program.clone());
        }

        let first_slot = self.slots.len();
        settle(&mut argument);
        self.slots.extend([argument.clone(), argument]);
        self.slots
            .resize(first_slot + body.slots as usize, Value::NO_VALUE);
        let is_file = program.source.path.is_some() && body.start == program.main.start;
        self.frames.push(Frame {
            first_slot,
            resume: std::mem::replace(&mut self.next, body.start),
            name,
            purpose,
            outer_output: is_captured.then(|| std::mem::take(&mut self.output)),
            outer_draws: is_file.then(|| draws::enter(program.source.name.clone())),
            program,
        });
        Ok(())
    }

    pub(super) fn leave(&mut self) -> Outcome<()> {
        let Some(frame) = self.frames.pop() else {
            return Ok(());
        };
        self.next = frame.resume;
        self.slots.truncate(frame.first_slot);
        if let Some(outer) = frame.outer_draws {
            draws::leave(outer);
        }
        let Some(outer) = frame.outer_output else {
            return Ok(());
        };
        self.include_depth -= 1;
        let mut text = std::mem::replace(&mut self.output, outer).finish();
        budget::spend_bytes(text.len())?;
        if frame.purpose == Purpose::Tpl {
            text = without_no_value(text).marked(frame.program.secrecy);
            if !frame.program.definitions.is_empty() {
                self.overlays.pop();
            }
        }
        self.stack.push(text.into());
        Ok(())
    }

    pub(super) fn enter_text(&mut self, text: &Text, argument: Value) -> Outcome<()> {
        budget::spend_bytes(text.len())?;
        if search::find(text.as_bytes(), b"{{").is_none() {
            self.stack.push(without_no_value(text.clone()).into());
            return Ok(());
        }
        let program = self.compile_text(text)?;
        let body = program.main;
        self.enter(Template { program, body }, None, argument, Purpose::Tpl)
    }

    /// Equal texts may differ in their marks, so only those with none are remembered.
    fn compile_text(&mut self, text: &Text) -> Outcome<Rc<Program>> {
        let is_public = text.secrecy() == Secrecy::Public;
        if is_public && let Some(program) = self.compiled.get(text.as_bytes()) {
            return Ok(program.clone());
        }
        budget::spend(120 + text.len() / 4)?;
        let source = Source {
            name: "tpl".into(),
            path: None,
            text: text.clone(),
        };
        let program = Rc::new(compile(source).map_err(|rejected| {
            let excerpt = super::report::describe_tpl_line(&rejected.source.text, rejected.span);
            let mut failure = rejected.failure;
            failure.0.message += &format!(", in {excerpt}");
            failure
        })?);
        if is_public {
            self.compiled.insert(text.clone(), program.clone());
        }
        Ok(program)
    }
}

fn too_deep(what: &str, limit: usize) -> Failure {
    budget::limit(format!("{what} deeper than the limit of {limit} levels"))
        .help("look for a template that calls itself")
}

pub(super) fn without_no_value(text: Text) -> Text {
    let mut kept = TextBuilder::new();
    let mut start = 0;
    while let Some(length) = search::find(&text.as_bytes()[start..], NO_VALUE) {
        kept.push_slice(&text, start..start + length);
        start += length + NO_VALUE.len();
    }
    if start == 0 {
        return text;
    }
    kept.push_slice(&text, start..text.len());
    kept.finish()
}
