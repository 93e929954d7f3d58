//! The machine that runs compiled templates.

mod calls;
mod fields;
mod frames;
mod lookups;
mod loops;
mod report;

use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_model::rendering::Problem;

use self::frames::{Frame, Purpose, Template, without_no_value};
pub(crate) use self::lookups::Lookups;
use super::program::{Instruction, Program, Span};
use crate::failure::{Failure, Outcome};
use crate::value::{Data, Text, TextBuilder, Value};
use crate::{budget, passes};

pub(crate) struct Machine {
    pub(crate) lookups: Lookups,
    /// Files and definitions share these names.
    templates: BTreeMap<Text, Template>,
    /// These are the texts that `tpl` has compiled so far.
    compiled: BTreeMap<Text, Rc<Program>>,
    /// These are the running texts of `tpl` that define templates, which only they can see.
    overlays: Vec<Rc<Program>>,

    frames: Vec<Frame>,
    include_depth: usize,
    /// This is the position of the next instruction in the program of the last frame.
    next: u32,
    slots: Vec<Value>,
    stack: Vec<Value>,
    output: TextBuilder,
}

impl Machine {
    pub(crate) fn new(lookups: Lookups) -> Self {
        Self {
            lookups,
            templates: BTreeMap::new(),
            compiled: BTreeMap::new(),
            overlays: Vec::new(),
            frames: Vec::new(),
            include_depth: 0,
            next: 0,
            slots: Vec::new(),
            stack: Vec::new(),
            output: TextBuilder::new(),
        }
    }

    /// Adds a file and its definitions, which replace earlier ones with their names.
    pub(crate) fn add(&mut self, program: Program) {
        let program = Rc::new(program);
        let file = (Text::from(&*program.source.name), program.main);
        for (name, body) in program.definitions.iter().chain([&file]) {
            if !body.is_empty || !self.templates.contains_key(name.as_bytes()) {
                let template = Template {
                    program: program.clone(),
                    body: *body,
                };
                self.templates.insert(name.clone(), template);
            }
        }
    }

    /// Returns what a file prints. After a failure, the machine is of no more use.
    pub(crate) fn render(&mut self, name: &str, argument: Value) -> Result<Text, Problem> {
        let outcome = self
            .enter_named(&name.into(), argument, Purpose::Template)
            .and_then(|()| self.run());
        match outcome {
            Ok(()) => Ok(without_no_value(std::mem::take(&mut self.output).finish())),
            Err(failure) => Err(self.report(failure)),
        }
    }

    fn run(&mut self) -> Outcome<()> {
        while let Some(frame) = self.frames.last() {
            let (program, base) = (frame.program.clone(), frame.first_slot);
            let depth = self.frames.len();
            while self.frames.len() == depth {
                self.step(&program, base)?;
            }
        }
        Ok(())
    }

    fn pop(&mut self) -> Value {
        self.stack.pop().expect("the compiler balances the stack")
    }

    fn top(&mut self) -> &mut Value {
        self.stack
            .last_mut()
            .expect("the compiler balances the stack")
    }

    #[inline(always)]
    fn step(&mut self, program: &Program, base: usize) -> Outcome<()> {
        let position = self.next as usize;
        self.next += 1;
        budget::spend(1)?;
        match program.code[position] {
            Instruction::Text => self.print_source(program, program.spans[position])?,
            Instruction::Print => self.print(program)?,
            Instruction::Constant(at) => self.stack.push(program.constants[at as usize].clone()),
            Instruction::Load(slot) => self.stack.push(self.slots[base + slot as usize].clone()),
            Instruction::Store(slot) => self.slots[base + slot as usize] = self.top().clone(),
            Instruction::Pop => drop(self.pop()),
            Instruction::Field => {
                let receiver = self.top();
                *receiver = fields::field(receiver, program.bytes(program.spans[position]))?;
            }
            Instruction::Settle => settle(self.top()),
            Instruction::Call(at) => self.call(program, &program.calls[at as usize])?,
            Instruction::Jump(target) => self.next = target,
            Instruction::JumpIfFalse(target) => {
                if !self.pop().is_true() {
                    self.next = target;
                }
            }
            Instruction::ShortCircuit {
                truth,
                is_piped,
                end,
            } => self.short_circuit(truth, is_piped, end),
            Instruction::StartLoop { has_key, otherwise } => self.start_loop(has_key, otherwise)?,
            Instruction::NextItem(end) => self.next_item(end),
            Instruction::EndLoop => passes::end(),
            Instruction::Template(name) => {
                let name = program.constants[name as usize].to_text()?;
                let argument = self.pop();
                self.enter_named(&name, argument, Purpose::Template)?;
            }
            Instruction::Fail(message) => {
                let message = program.constants[message as usize].to_text()?;
                return Err(Failure::safe(message.masked()));
            }
            Instruction::Return => self.leave()?,
        }
        Ok(())
    }

    fn short_circuit(&mut self, truth: bool, is_piped: bool, end: u32) {
        let operand = self.pop();
        if operand.is_true() == truth {
            if is_piped {
                self.pop();
            }
            self.stack.push(operand);
            self.next = end;
        }
    }

    fn print_source(&mut self, program: &Program, span: Span) -> Outcome<()> {
        budget::spend_bytes(span.range().len())?;
        budget::check_text(self.output.len() + span.range().len())?;
        self.output.push_slice(&program.source.text, span.range());
        Ok(())
    }

    fn print(&mut self, program: &Program) -> Outcome<()> {
        let value = self.pop().marked(program.secrecy)?;
        match &value.data {
            Data::Nil | Data::NoValue => self.output.push(frames::NO_VALUE),
            Data::Object(_) => fields::printed(value).write_to(&mut self.output)?,
            _ => value.write_to(&mut self.output)?,
        }
        budget::check_text(self.output.len())
    }
}

fn settle(value: &mut Value) {
    if let Data::Nil = value.data {
        *value = Value::NO_VALUE;
    }
}
