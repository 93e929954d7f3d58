//! Base64 as Helm, Flux and OpenTofu read it.

use base64::alphabet::STANDARD;
use base64::engine::{Engine, GeneralPurpose, GeneralPurposeConfig};

use crate::data::{Failure, Outcome};

/// Decodes base64 as Go does, which ignores line breaks.
pub fn decode_base64(text: &str) -> Outcome<Vec<u8>> {
    const GO: GeneralPurpose = GeneralPurpose::new(
        &STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    GO.decode(text.replace(['\r', '\n'], ""))
        .map_err(|_| Failure::new("this is not valid base64"))
}
