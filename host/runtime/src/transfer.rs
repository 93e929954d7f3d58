//! Moves records from one root stack to another.
