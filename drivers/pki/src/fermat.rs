//! Fermat's test to the base 2, where nearly all the time of a search for a prime goes.
//!
//! WebAssembly has no carry flag and no wide product, which the library's arithmetic relies on.
//! Here a digit has only 28 bits, so that a whole column of products fits in 64, and the carries
//! can wait until the end. The test only ever turns a number away, so no key rests on it.

use rsa::BoxedUint;

const DIGIT_BITS: usize = 28;
const DIGIT_MASK: u64 = (1 << DIGIT_BITS) - 1;
/// With more digits, a column could overflow.
const MOST_DIGITS: usize = 100;
/// With this much room above the modulus, a result never has to have the modulus taken off it.
const SPARE_BITS: usize = 4;

/// Returns `true` only for a number that is not a prime.
pub(crate) fn shows_composite(number: &BoxedUint) -> bool {
    let bits = number.bit_width_vartime();
    // The digits are handled in pairs.
    let count = (bits as usize + SPARE_BITS).div_ceil(2 * DIGIT_BITS) * 2;
    let Some(odd) = number.to_odd().into_option() else {
        return false;
    };
    if count > MOST_DIGITS || bits < 2 {
        return false;
    }
    // In Montgomery's form, each number is scaled by 2 to the power of `scale`.
    let scale = (count * DIGIT_BITS) as u32;
    let scaled_one = BoxedUint::one_with_precision(scale + 1).shl(scale);
    let mut power = digits(&scaled_one.rem_vartime(odd.as_nz_ref()), count);
    let mut modulus = Modulus::new(digits(number, count));
    for position in (0..bits).rev() {
        // The exponent is one less than the number.
        let doubles = position > 0 && number.bit_vartime(position);
        modulus.square(&mut power, doubles);
    }
    modulus.unscale(&mut power);
    power[0] != 1 || power[1..].iter().any(|digit| *digit != 0)
}

/// The lowest digit comes first.
fn digits(number: &BoxedUint, count: usize) -> Vec<u64> {
    let mut digits = vec![0; count];
    for position in 0..number.bit_width_vartime() as usize {
        let bit = u64::from(number.bit_vartime(position as u32));
        digits[position / DIGIT_BITS] |= bit << (position % DIGIT_BITS);
    }
    digits
}

struct Modulus {
    digits: Vec<u64>,
    /// Multiplied by the lowest digit, this gives -1 in 28 bits.
    negated_inverse: u64,
    /// The sums of products, twice as many as there are digits.
    columns: Vec<u64>,
}

impl Modulus {
    fn new(digits: Vec<u64>) -> Self {
        // Each round of Newton's method doubles the number of correct bits.
        let mut inverse: u64 = 1;
        for _ in 0..5 {
            inverse = inverse.wrapping_mul(2u64.wrapping_sub(digits[0].wrapping_mul(inverse)));
        }
        Self {
            negated_inverse: inverse.wrapping_neg() & DIGIT_MASK,
            columns: vec![0; 2 * digits.len()],
            digits,
        }
    }

    fn square(&mut self, number: &mut [u64], doubles: bool) {
        let shift = u32::from(doubles);
        for low in (0..number.len()).step_by(2) {
            let (first, second) = (number[low], number[low + 1]);
            let columns = &mut self.columns[2 * low..];
            columns[0] += (first * first) << shift;
            columns[1] += (2 * first * second) << shift;
            columns[2] += (second * second) << shift;
            // Each product of two different digits appears twice in a square.
            let factors = [(2 * first) << shift, (2 * second) << shift];
            add_product(&mut columns[2..], &number[low + 2..], factors);
        }
        self.reduce_into(number);
    }

    fn unscale(&mut self, number: &mut [u64]) {
        self.columns[..number.len()].copy_from_slice(number);
        self.reduce_into(number);
    }

    /// Adds the multiple of the modulus that clears the lower half of the columns, and gives the
    /// upper half. It leaves the columns empty.
    fn reduce_into(&mut self, result: &mut [u64]) {
        let (lowest, next) = (self.digits[0], self.digits[1]);
        let mut carry = 0;
        for low in (0..result.len()).step_by(2) {
            let columns = &mut self.columns[low..];
            let sum = columns[0] + carry;
            let first = sum.wrapping_mul(self.negated_inverse) & DIGIT_MASK;
            let sum = ((sum + first * lowest) >> DIGIT_BITS) + columns[1] + first * next;
            let second = sum.wrapping_mul(self.negated_inverse) & DIGIT_MASK;
            carry = (sum + second * lowest) >> DIGIT_BITS;
            (columns[0], columns[1]) = (0, 0);
            columns[2] += second * next;
            add_product(&mut columns[2..], &self.digits[2..], [first, second]);
        }
        let upper_half = &mut self.columns[result.len()..];
        for (digit, column) in result.iter_mut().zip(upper_half) {
            let sum = std::mem::take(column) + carry;
            *digit = sum & DIGIT_MASK;
            carry = sum >> DIGIT_BITS;
        }
    }
}

/// Adds the product of an even number of digits and two more. Four products in one pass hide the
/// cost of the loop.
#[inline(always)]
fn add_product(columns: &mut [u64], digits: &[u64], [low, high]: [u64; 2]) {
    let mut pending = 0;
    let column_pairs = columns.as_chunks_mut::<2>().0;
    for (sums, [first, second]) in column_pairs.iter_mut().zip(digits.as_chunks::<2>().0) {
        sums[0] += first * low + pending;
        sums[1] += second * low + first * high;
        pending = second * high;
    }
    columns[digits.len()] += pending;
}

#[cfg(test)]
mod tests {
    use crypto_primes::Flavor;

    use super::*;
    use crate::primes::candidates;

    #[test]
    fn it_agrees_with_the_library() {
        for bytes in [8, 32, 128] {
            let start = (0..bytes).map(|byte: u8| byte.wrapping_mul(37)).collect();
            let mut primes = 0;
            for candidate in candidates(start).unwrap().take(200) {
                let is_prime = crypto_primes::is_prime(Flavor::Any, &candidate);
                assert_eq!(shows_composite(&candidate), !is_prime, "{candidate}");
                primes += usize::from(is_prime);
            }
            assert!((1..200).contains(&primes));
        }
    }

    /// A Mersenne prime has every digit full, which gives the largest columns.
    #[test]
    fn it_lets_a_long_prime_pass() {
        let power = BoxedUint::one_with_precision(2304).shl(2281);
        assert!(!shows_composite(&power.wrapping_sub(BoxedUint::one())));
    }
}
