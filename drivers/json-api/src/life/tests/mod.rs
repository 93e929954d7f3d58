//! The whole life of objects, against a small server that keeps them and has the faults of real
//! ones.

mod comparing;
mod creating;
mod echoing;
mod fake;
mod guessing;
mod lists;
mod updating;
mod waiting;
