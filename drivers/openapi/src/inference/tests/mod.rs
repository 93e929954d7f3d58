//! Each rule, on a small document.
