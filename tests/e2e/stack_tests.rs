//! `caisson test`.
