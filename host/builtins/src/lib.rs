//! The built-in components, compiled from source and embedded.

/// A component that ships inside the binary.
#[derive(Clone, Copy)]
pub struct Builtin {
    pub name: &'static str,
    /// Lower-case hex, worked out at build time to keep it off the start-up path.
    pub sha256: &'static str,
    pub bytes: &'static [u8],
}

/// The drivers, and `values`.
pub static ALL: &[Builtin] = include!(concat!(env!("OUT_DIR"), "/builtins.rs"));

static RENDERERS: &[Builtin] = include!(concat!(env!("OUT_DIR"), "/renderers.rs"));

/// Finds one of [`ALL`], or the renderer `helm` or `kustomize`.
pub fn get(name: &str) -> Option<&'static Builtin> {
    ALL.iter()
        .chain(RENDERERS)
        .find(|builtin| builtin.name == name)
}
