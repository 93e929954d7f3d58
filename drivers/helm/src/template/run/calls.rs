//! Calls of functions and methods.

use super::frames::Purpose;
use super::{Machine, fields, settle};
use crate::budget;
use crate::failure::{Cause, Failure, Outcome};
use crate::function::{Arguments, Function, Parameter, Signature};
use crate::template::program::{Call, Callee, Program};
use crate::value::{Data, IntType, Value};

const TEXT_AND_VALUE: Signature = Signature::new(&[Parameter::Text, Parameter::Any]);
const LOOKUP: Signature = Signature::new(&[Parameter::Text; 4]);

impl Machine {
    pub(super) fn call(&mut self, program: &Program, call: &Call) -> Outcome<()> {
        let has_receiver = matches!(call.callee, Callee::Method);
        let count = call.count as usize + usize::from(call.is_piped) + usize::from(has_receiver);
        let first = self.stack.len() - count;
        let arguments = &mut self.stack[first..];
        if call.is_piped {
            arguments.rotate_left(1);
        }
        let name = program.bytes(call.name);
        let in_call = |failure| within_call(failure, name);
        let mut result = match call.callee {
            Callee::Function(function) => {
                apply(&function, arguments, call.numbers, 0).map_err(in_call)?
            }
            Callee::Method => match fields::method(&arguments[0], name) {
                Some(method) => apply(&method, arguments, call.numbers << 1, 1).map_err(in_call)?,
                None => fields::with_arguments(&arguments[0], name)?,
            },
            Callee::Lookup => {
                prepare(&LOOKUP, arguments, 0, 0).map_err(in_call)?;
                self.lookups.find(&Arguments(arguments)).map_err(in_call)?
            }
            Callee::Include | Callee::Tpl => {
                prepare(&TEXT_AND_VALUE, arguments, 0, 0).map_err(in_call)?;
                let (argument, text) = (self.pop(), self.pop().to_text()?);
                if let Callee::Tpl = call.callee {
                    return self.enter_text(&text, argument);
                }
                return self.enter_named(&text, argument, Purpose::Include);
            }
        };
        settle(&mut result);
        result.note_use();
        self.stack.truncate(first);
        self.stack.push(result);
        Ok(())
    }
}

/// Calls a function, of whose arguments the first `hidden` are not written in the template.
pub(super) fn apply(
    function: &Function,
    arguments: &mut [Value],
    numbers: u64,
    hidden: usize,
) -> Outcome<Value> {
    prepare(function.signature(), arguments, numbers, hidden)?;
    function.call(arguments)
}

fn prepare(
    signature: &Signature,
    arguments: &mut [Value],
    numbers: u64,
    hidden: usize,
) -> Outcome<()> {
    signature.check_count(arguments.len(), hidden)?;
    budget::spend(arguments.len())?;
    for (position, argument) in arguments.iter_mut().enumerate() {
        let parameter = signature.parameter(position);
        if position < 64 && (numbers >> position) & 1 == 1 {
            convert_number(argument, parameter);
        }
        *argument = parameter
            .accept(std::mem::take(argument))
            .map_err(|failure| in_argument(failure, position + 1 - hidden))?;
    }
    Ok(())
}

/// Gives a written number the type of its parameter, if it fits that exactly.
fn convert_number(number: &mut Value, parameter: Parameter) {
    let whole = match number.data {
        Data::Int(whole, _) => whole,
        Data::Float(float) if float as i64 as f64 == float => float as i64,
        _ => return,
    };
    number.data = match parameter {
        Parameter::Int => Data::Int(whole, IntType::Int),
        Parameter::Integer(int_type) if whole >= 0 || !int_type.is_unsigned() => {
            Data::Int(whole, int_type)
        }
        Parameter::Float if matches!(number.data, Data::Int(..)) => Data::Float(whole as f64),
        _ => return,
    };
}

#[cold]
fn in_argument(mut failure: Failure, number: usize) -> Failure {
    failure.0.message = format!("argument {number}: {}", failure.0.message);
    failure
}

/// A chart's own message stays as it is, and so does that of a limit.
#[cold]
pub(super) fn within_call(mut failure: Failure, name: &[u8]) -> Failure {
    if matches!(failure.0.cause, Cause::Mistake | Cause::SafeMistake) {
        let name = String::from_utf8_lossy(name);
        failure.0.message = format!("`{name}` failed: {}", failure.0.message);
    }
    failure
}
