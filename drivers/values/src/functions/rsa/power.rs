//! Raising a large number to a power under an odd modulus, by Montgomery's method.

/// The 32-bit digits of a number, lowest first. All the numbers of one calculation have as many.
type Digits = Vec<u32>;

/// Takes big-endian numbers, and gives one that is as long as the modulus. Returns `None` unless
/// the modulus is odd and above the base.
pub(super) fn power(base: &[u8], exponent: &[u8], modulus: &[u8]) -> Option<Vec<u8>> {
    let length = modulus.len();
    if modulus.last()? % 2 == 0 || base.len() > length {
        return None;
    }
    // The spare digit holds a number until the modulus has been taken off it.
    let count = length.div_ceil(4) + 1;
    let (base, modulus) = (digits(base, count), Modulus::new(digits(modulus, count)));
    if !modulus.is_above(&base) {
        return None;
    }
    let one = digits(&[1], count);
    let base = modulus.scaled(base);
    let mut result = modulus.scaled(one.clone());
    for byte in exponent {
        for bit in (0..8).rev() {
            result = modulus.product(&result, &result);
            if byte >> bit & 1 == 1 {
                result = modulus.product(&result, &base);
            }
        }
    }
    let unscaled = modulus.product(&result, &one);
    let byte = |position: usize| (unscaled[position / 4] >> (position % 4 * 8)) as u8;
    Some((0..length).rev().map(byte).collect())
}

fn digits(big_endian: &[u8], count: usize) -> Digits {
    let mut digits = vec![0; count];
    for (position, byte) in big_endian.iter().rev().enumerate() {
        digits[position / 4] |= u32::from(*byte) << (position % 4 * 8);
    }
    digits
}

/// Below, *R* is 2 to the power of the number of bits in `digits`.
struct Modulus {
    digits: Digits,
    /// Multiplied by the lowest digit, this gives -1 in 32 bits.
    negated_inverse: u32,
}

impl Modulus {
    fn new(digits: Digits) -> Self {
        // Each round of Newton's method doubles the number of correct bits.
        let mut inverse: u32 = 1;
        for _ in 0..5 {
            inverse = inverse.wrapping_mul(2u32.wrapping_sub(digits[0].wrapping_mul(inverse)));
        }
        Self {
            digits,
            negated_inverse: inverse.wrapping_neg(),
        }
    }

    fn is_above(&self, number: &Digits) -> bool {
        self.digits.iter().rev().gt(number.iter().rev())
    }

    /// Brings a number that is less than twice the modulus below the modulus.
    fn reduce(&self, number: &mut Digits) {
        if self.is_above(number) {
            return;
        }
        let mut borrow = 0;
        for (digit, taken) in number.iter_mut().zip(&self.digits) {
            let difference = i64::from(*digit) - i64::from(*taken) + borrow;
            *digit = difference as u32;
            borrow = difference >> 32;
        }
    }

    /// Multiplies a number by *R*, one doubling at a time.
    fn scaled(&self, mut number: Digits) -> Digits {
        for _ in 0..number.len() * 32 {
            let mut carry = 0;
            for digit in &mut number {
                (*digit, carry) = (*digit << 1 | carry, *digit >> 31);
            }
            self.reduce(&mut number);
        }
        number
    }

    /// Returns `a` times `b` divided by *R*, so that the product of scaled numbers is scaled too.
    fn product(&self, a: &Digits, b: &Digits) -> Digits {
        let count = self.digits.len();
        let mut sum = vec![0; 2 * count + 1];
        for (position, digit) in a.iter().enumerate() {
            add_multiple(&mut sum[position..], b, *digit);
            // This multiple of the modulus makes the digit zero, so that the division is exact.
            let factor = sum[position].wrapping_mul(self.negated_inverse);
            add_multiple(&mut sum[position..], &self.digits, factor);
        }
        let mut product = sum[count..2 * count].to_vec();
        self.reduce(&mut product);
        product
    }
}

/// The sum must have room for the carry.
fn add_multiple(sum: &mut [u32], number: &Digits, factor: u32) {
    let (low, high) = sum.split_at_mut(number.len());
    let mut carry = 0;
    for (digit, added) in low.iter_mut().zip(number) {
        carry += u64::from(*digit) + u64::from(*added) * u64::from(factor);
        *digit = carry as u32;
        carry >>= 32;
    }
    for digit in high {
        if carry == 0 {
            break;
        }
        carry += u64::from(*digit);
        *digit = carry as u32;
        carry >>= 32;
    }
}
