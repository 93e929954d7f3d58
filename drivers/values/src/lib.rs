//! Merging, substitution and expressions.
