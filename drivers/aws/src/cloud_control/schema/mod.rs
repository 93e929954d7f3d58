//! What AWS says of each type.
