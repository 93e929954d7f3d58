//! Random texts and numbers. Each is a [draw](crate::draws), and so is kept for the next rendering.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::bytes::size;
use crate::budget;
use crate::draws::{Generator, draw};
use crate::failure::{Failure, Outcome};
use crate::function::{Arguments, Function, Parameter as P};
use crate::value::Value;

/// Each random choice takes a hash.
const STEPS_PER_CHOICE: usize = 50;

pub(super) fn find(name: &str) -> Option<Function> {
    const COUNT: &[P] = &[P::Int];
    Some(match name {
        "randAlphaNum" => Function::new(COUNT, |given| {
            random_text("randAlphaNum", given, u8::is_ascii_alphanumeric)
        }),
        "randAlpha" => Function::new(COUNT, |given| {
            random_text("randAlpha", given, u8::is_ascii_alphabetic)
        }),
        "randNumeric" => Function::new(COUNT, |given| {
            random_text("randNumeric", given, u8::is_ascii_digit)
        }),
        "randAscii" => Function::new(COUNT, |given| random_text("randAscii", given, |_| true)),
        "randBytes" => Function::new(COUNT, random_bytes),
        "randInt" => Function::new(&[P::Int, P::Int], random_integer),
        "uuidv4" => Function::new(&[], |given| draw("uuidv4", given, uuid)),
        "shuffle" => Function::new(&[P::Text], shuffle),
        _ => return None,
    })
}

fn random_text(name: &str, given: &Arguments, is_allowed: fn(&u8) -> bool) -> Outcome<Value> {
    let count = size(given.int(0));
    budget::spend(count.saturating_mul(STEPS_PER_CHOICE))?;
    draw(name, given, |generator| {
        let alphabet: Vec<u8> = (b' '..=b'~').filter(is_allowed).collect();
        let mut text = String::new();
        for _ in 0..count {
            text.push(alphabet[generator.below(alphabet.len() as u64) as usize].into());
        }
        Ok(text.into())
    })
}

fn random_bytes(given: &Arguments) -> Outcome<Value> {
    if given.int(0) < 0 {
        return Err(Failure::safe("the count must not be negative"));
    }
    let count = size(given.int(0));
    budget::spend_items(count)?;
    draw("randBytes", given, |generator| {
        let mut bytes = vec![0; count];
        generator.fill(&mut bytes);
        Ok(BASE64_STANDARD.encode(bytes).into())
    })
}

fn random_integer(given: &Arguments) -> Outcome<Value> {
    let (least, bound) = (given.int(0), given.int(1));
    if bound <= least {
        return Err(Failure::safe("the second number must be above the first"));
    }
    draw("randInt", given, |generator| {
        let offset = generator.below(bound.abs_diff(least));
        Ok(Value::int(least.wrapping_add_unsigned(offset)))
    })
}

fn uuid(generator: &mut Generator) -> Outcome<Value> {
    let mut bytes = [0; 16];
    generator.fill(&mut bytes);
    // These bits give the version and the variant.
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group]));
    Ok(groups.join("-").into())
}

fn shuffle(given: &Arguments) -> Outcome<Value> {
    budget::spend(given.text(0).len().saturating_mul(STEPS_PER_CHOICE))?;
    draw("shuffle", given, |generator| {
        let mut characters: Vec<char> = given.str(0).chars().collect();
        for last in (1..characters.len()).rev() {
            characters.swap(last, generator.below(last as u64 + 1) as usize);
        }
        Ok(String::from_iter(characters).into())
    })
}
