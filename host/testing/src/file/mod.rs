//! A test file, as it was written and with its shape checked.

pub(crate) mod model;
pub(crate) mod read;
mod shapes;
#[cfg(test)]
mod tests;
