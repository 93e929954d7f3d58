//! Makes a DSA key of 2048 bits, in the form that OpenSSL gave such keys.

use caisson_pki::{pem, primes};
use der::Encode;
use der::asn1::Uint;
use rsa::BoxedUint;

use super::bug;
use super::keys::{find_prime, random_array};
use crate::draws::Generator;
use crate::failure::Outcome;

const MODULUS_BYTES: usize = 256;
const ORDER_BITS: usize = 256;

pub(super) fn generate(generator: &mut Generator) -> Outcome<String> {
    let order = find_prime(ORDER_BITS, generator)?;
    let (modulus, cofactor) = find_modulus(&order, generator);
    let odd_modulus = modulus.to_odd().expect("a large prime is odd");
    // This has the right order unless it is 1, for which the chance is 1 in 2 to the 255.
    let two = BoxedUint::one_with_precision(modulus.bits_precision()).shl(1);
    let base = two.pow_mod(&cofactor, &odd_modulus);
    let secret = BoxedUint::from_be_slice_vartime(&random_array::<40>(generator));
    let secret = secret.rem_vartime(&order.to_nz().expect("a prime is not zero"));
    let public = base.pow_mod(&secret, &odd_modulus);

    let version = BoxedUint::zero();
    let mut fields = Vec::new();
    for number in [version, modulus, order, base, public, secret] {
        fields.push(Uint::new(&number.to_be_bytes()).map_err(bug)?);
    }
    Ok(pem::write(
        "DSA PRIVATE KEY",
        &fields.to_der().map_err(bug)?,
    ))
}

/// Returns a prime that is one more than a multiple of the order, and which multiple that is.
fn find_modulus(order: &BoxedUint, generator: &mut Generator) -> (BoxedUint, BoxedUint) {
    let order = order.to_nz().expect("a prime is not zero");
    loop {
        let mut bytes = random_array::<MODULUS_BYTES>(generator);
        bytes[0] |= 0b1100_0000;
        let random = BoxedUint::from_be_slice_vartime(&bytes);
        let (cofactor, remainder) = random.div_rem_vartime(&order);
        let modulus = random
            .wrapping_sub(&remainder)
            .wrapping_add(BoxedUint::one());
        if !has_small_factor(&modulus) && primes::is_prime(&modulus) {
            return (modulus, cofactor);
        }
    }
}

fn has_small_factor(number: &BoxedUint) -> bool {
    let bytes = number.to_be_bytes();
    let remainder = |divisor: u64| {
        let words = bytes.as_chunks().0.iter().copied().map(u32::from_be_bytes);
        words.fold(0, |rest, word| (rest << 32 | u64::from(word)) % divisor)
    };
    remainder(2) == 0
        || (3..20_000)
            .step_by(2)
            .any(|divisor| remainder(divisor) == 0)
}
