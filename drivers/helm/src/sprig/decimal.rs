//! Exact arithmetic on the decimal digits of floats, so that `addf 0.1 0.2` is 0.3.

use num_bigint::{BigInt, Sign};

use crate::budget;
use crate::failure::{Failure, Outcome};

/// A quotient is rounded to this many places.
const QUOTIENT_PLACES: i64 = 16;

pub(super) type Operation = fn(Decimal, Decimal) -> Outcome<Decimal>;

/// The number is `digits` times 10 to the power of `exponent`.
pub(super) struct Decimal {
    digits: BigInt,
    exponent: i64,
}

pub(super) fn calculate(first: f64, operands: &[f64], operation: Operation) -> Outcome<f64> {
    let mut result = Decimal::from_float(first)?;
    for operand in operands {
        result = operation(result, Decimal::from_float(*operand)?)?;
        spend_for(result.digits.bits() as i64 / 3)?;
    }
    let text = format!("{}e{}", result.digits, result.exponent);
    Ok(text.parse().expect("digits and an exponent are a float"))
}

/// The work on a number grows with the square of its length.
fn spend_for(digits: i64) -> Outcome<()> {
    let words = super::bytes::size(digits / 20);
    budget::spend(words.saturating_mul(words).saturating_add(60))
}

impl Decimal {
    /// Takes the shortest digits that read back as this float.
    fn from_float(number: f64) -> Outcome<Self> {
        let text = format!("{number:e}");
        let Some((mantissa, exponent)) = text.split_once('e') else {
            return Err(Failure::new(format!("cannot calculate with {number}")));
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits: i64 = format!("{whole}{fraction}").parse().unwrap_or_default();
        Ok(Self {
            digits: digits.into(),
            exponent: exponent.parse::<i64>().unwrap_or_default() - fraction.len() as i64,
        })
    }

    /// Returns the digits for an exponent that is no higher than its own.
    fn digits_at(&self, exponent: i64) -> Outcome<BigInt> {
        let zeros = self.exponent - exponent;
        spend_for(zeros)?;
        Ok(&self.digits * BigInt::from(10).pow(zeros as u32))
    }

    pub(super) fn add(self, other: Self) -> Outcome<Self> {
        let exponent = self.exponent.min(other.exponent);
        let digits = self.digits_at(exponent)? + other.digits_at(exponent)?;
        Ok(Self { digits, exponent })
    }

    pub(super) fn subtract(self, mut other: Self) -> Outcome<Self> {
        other.digits = -other.digits;
        self.add(other)
    }

    pub(super) fn multiply(self, other: Self) -> Outcome<Self> {
        Ok(Self {
            digits: self.digits * other.digits,
            exponent: self.exponent + other.exponent,
        })
    }

    /// A half is rounded away from zero.
    pub(super) fn divide(mut self, other: Self) -> Outcome<Self> {
        if other.digits.sign() == Sign::NoSign {
            return Err(Failure::new("this divides by zero"));
        }
        self.exponent += QUOTIENT_PLACES;
        let exponent = self.exponent.min(other.exponent);
        let (sign, dividend) = self.digits_at(exponent)?.into_parts();
        let (other_sign, divisor) = other.digits_at(exponent)?.into_parts();
        let quotient = (dividend * 2u32 + &divisor) / (divisor * 2u32);
        Ok(Self {
            digits: BigInt::from_biguint(sign * other_sign, quotient),
            exponent: -QUOTIENT_PLACES,
        })
    }
}
