//! Flux's ConfigMaps and Secrets, `valuesFrom` and `postBuild`.

mod envsubst;
mod glob;
mod manifest;
mod objects;
mod ownership;
mod post_build;
mod release;
mod render;

use base64::alphabet::STANDARD;
use base64::engine::{Engine, GeneralPurpose, GeneralPurposeConfig};

pub(crate) use envsubst::substitute_file;
pub(crate) use objects::{Objects, Reference, Variables};
pub(crate) use post_build::inline_variables;
pub(crate) use render::{next_object, render};

use crate::data::{Failure, Outcome};

/// Decodes base64 as Go does, which ignores line breaks.
pub(crate) fn decode_base64(text: &str) -> Outcome<Vec<u8>> {
    const GO: GeneralPurpose = GeneralPurpose::new(
        &STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    GO.decode(text.replace(['\r', '\n'], ""))
        .map_err(|_| Failure::new("this is not valid base64"))
}
