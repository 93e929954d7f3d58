//! Secrets stay hidden however they are spelled.
