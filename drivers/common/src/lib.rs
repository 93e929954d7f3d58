//! What the `values`, `helm` and `kustomize` components share: marked values, YAML as the Go tools
//! read and write it, Helm's merge and `--set`, SOPS, and Flux's substitution.

pub mod data;
pub mod decryption;
pub mod flux;
pub mod go_base64;
pub mod go_regex;
pub mod helm;
pub mod sops;
pub mod yaml;

pub use bindings::caisson::values::types;

mod bindings {
    wit_bindgen::generate!({
        path: "../../wit/values",
        inline: "package caisson:common; world common { import caisson:values/types@0.1.0; }",
        world: "caisson:common/common",
        generate_all,
        generate_unused_types: true,
        additional_derives: [PartialEq],
    });
}
