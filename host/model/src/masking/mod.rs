//! Recognises secrets by their text, where marks cannot follow them: in what drivers, servers and
//! parsers say.
//!
//! [`Masker`](masker::Masker) is told the secrets. [`passwords`] is for text that Caisson could not
//! read, where a password is known only by where it stands.

mod index;
pub(crate) mod masker;
pub(crate) mod passwords;
mod reading;
mod spellings;
#[cfg(test)]
mod tests;
mod text_set;
