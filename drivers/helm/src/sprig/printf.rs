//! Go's `printf`. A mistake in the format is no error, but is printed, as in `%!d(string=a)`.

mod floats;
mod integers;
mod operands;

use super::bytes::characters;
use crate::budget;
use crate::failure::Outcome;
use crate::function::Arguments;
use crate::value::{Data, Secrecy, Text, TextBuilder, Value};

/// Go takes no larger width or precision.
const LARGEST_NUMBER: usize = 1_000_000;

/// How one operand is to be printed.
#[derive(Clone, Copy, Default)]
struct Style {
    verb: char,
    width: Option<usize>,
    precision: Option<usize>,
    /// The flags `-`, `0`, `+`, space and `#`.
    pads_right: bool,
    pads_with_zeros: bool,
    has_plus: bool,
    has_space: bool,
    is_alternate: bool,
    /// With the verb `v`, the flags `#` and `+` mean these instead.
    is_go_syntax: bool,
    names_fields: bool,
}

struct Printer<'a> {
    format: &'a Text,
    position: usize,
    operands: &'a [Value],
    next_operand: usize,
    /// Once the format has named an operand by its index, unused operands are not reported.
    has_used_index: bool,
    has_bad_index: bool,
    /// The secrecy of what shaped the output, apart from the operands that were printed.
    secrecy: Secrecy,
    output: TextBuilder,
}

pub(super) fn printf(given: &Arguments) -> Outcome<Value> {
    let format = given.text(0);
    let mut printer = Printer {
        format,
        position: 0,
        operands: &given[1..],
        next_operand: 0,
        has_used_index: false,
        has_bad_index: false,
        secrecy: Secrecy::Public,
        output: TextBuilder::new(),
    };
    while let Some(offset) = memchr::memchr(b'%', printer.rest()) {
        let start = printer.position + offset;
        printer.output.push_slice(format, printer.position..start);
        printer.position = start + 1;
        printer.print_directive()?;
        // A `%` in a secret that is used as a format would otherwise show the letter after it.
        let directive = format.secrecy_of(start..printer.position);
        printer.secrecy = printer.secrecy.max(directive);
        budget::spend(4 + printer.position - start)?;
    }
    let rest = printer.position..format.len();
    printer.output.push_slice(format, rest);
    printer.print_unused_operands()?;
    Ok(printer.output.finish().marked(printer.secrecy).into())
}

impl<'a> Printer<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.format.as_bytes()[self.position..]
    }

    fn take(&mut self, byte: u8) -> bool {
        let is_next = self.rest().first() == Some(&byte);
        self.position += usize::from(is_next);
        is_next
    }

    fn print_directive(&mut self) -> Outcome<()> {
        self.has_bad_index = false;
        let mut style = self.read_flags();
        self.read_sizes(&mut style)?;
        let Some((place, verb)) = characters(self.rest()).next() else {
            self.output.push("%!(NOVERB)");
            return Ok(());
        };
        self.position += place.len();
        style.verb = verb;
        if verb == 'v' || verb == 'w' {
            style.is_go_syntax = std::mem::take(&mut style.is_alternate);
            style.names_fields = std::mem::take(&mut style.has_plus);
        }
        match self.operands.get(self.next_operand) {
            _ if verb == '%' => self.output.push("%"),
            _ if self.has_bad_index => self.output.push(format!("%!{verb}(BADINDEX)")),
            None => self.output.push(format!("%!{verb}(MISSING)")),
            Some(operand) => {
                self.next_operand += 1;
                operands::write(operand, style, &mut self.output)?;
            }
        }
        Ok(())
    }

    fn read_flags(&mut self) -> Style {
        let mut style = Style::default();
        loop {
            match self.rest().first() {
                Some(b'-') => style.pads_right = true,
                Some(b'0') => style.pads_with_zeros = true,
                Some(b'+') => style.has_plus = true,
                Some(b' ') => style.has_space = true,
                Some(b'#') => style.is_alternate = true,
                _ => return style,
            }
            self.position += 1;
        }
    }

    /// Reads the width and the precision. An index may stand only before a `*` or the verb.
    fn read_sizes(&mut self, style: &mut Style) -> Outcome<()> {
        let mut follows_index = self.read_index()?;
        if self.take(b'*') {
            follows_index = false;
            match self.take_size_operand() {
                Some(width) => {
                    style.width = Some(width.unsigned_abs() as usize);
                    style.pads_right |= width < 0;
                }
                None => self.output.push("%!(BADWIDTH)"),
            }
        } else {
            style.width = self.read_number();
            self.has_bad_index |= follows_index && style.width.is_some();
        }
        if self.rest().len() > 1 && self.take(b'.') {
            self.has_bad_index |= follows_index;
            follows_index = self.read_index()?;
            if self.take(b'*') {
                follows_index = false;
                let precision = self.take_size_operand();
                style.precision = precision.and_then(|number| usize::try_from(number).ok());
                if style.precision.is_none() {
                    self.output.push("%!(BADPREC)");
                }
            } else {
                style.precision = Some(self.read_number().unwrap_or(0));
            }
        }
        if !follows_index {
            self.read_index()?;
        }
        style.pads_with_zeros &= !style.pads_right;
        Ok(())
    }

    /// A number that is far too large swallows the rest of the format.
    fn read_number(&mut self) -> Option<usize> {
        let mut number = None;
        while let Some(digit @ b'0'..=b'9') = self.rest().first() {
            if number > Some(LARGEST_NUMBER) {
                self.position = self.format.len();
                return None;
            }
            number = Some(number.unwrap_or(0) * 10 + usize::from(digit - b'0'));
            self.position += 1;
        }
        number
    }

    /// Reads an index such as `[2]`, and returns whether there was a well-formed one.
    fn read_index(&mut self) -> Outcome<bool> {
        if !self.take(b'[') {
            return Ok(false);
        }
        self.has_used_index = true;
        budget::spend_bytes(self.rest().len())?;
        let length = memchr::memchr(b']', self.rest()).filter(|_| self.rest().len() > 1);
        let mut index = None;
        if let Some(length) = length {
            let end = self.position + length;
            index = self.read_number().filter(|_| self.position == end);
            self.position = end + 1;
        }
        match index {
            Some(index) if (1..=self.operands.len()).contains(&index) => {
                self.next_operand = index - 1;
            }
            _ => self.has_bad_index = true,
        }
        Ok(index.is_some())
    }

    fn take_size_operand(&mut self) -> Option<i64> {
        let operand = self.operands.get(self.next_operand)?;
        self.next_operand += 1;
        self.secrecy = self.secrecy.max(operand.own_secrecy());
        match operand.data {
            Data::Int(number, _) if number.unsigned_abs() <= LARGEST_NUMBER as u64 => Some(number),
            _ => None,
        }
    }

    fn print_unused_operands(&mut self) -> Outcome<()> {
        let unused = &self.operands[self.next_operand..];
        if self.has_used_index || unused.is_empty() {
            return Ok(());
        }
        for (index, operand) in unused.iter().enumerate() {
            self.output
                .push(if index == 0 { "%!(EXTRA " } else { ", " });
            if !operand.is_nil() {
                self.output.push(format!("{}=", operand.type_name()));
            }
            operand.write_to(&mut self.output)?;
        }
        self.output.push(")");
        Ok(())
    }
}

impl Style {
    /// Returns what stands before a number.
    fn sign(self, is_negative: bool) -> &'static str {
        if is_negative {
            "-"
        } else if self.has_plus {
            "+"
        } else if self.has_space {
            " "
        } else {
            ""
        }
    }
}
