//! What a Caisson driver is written against.
