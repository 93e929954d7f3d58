//! What the `rest` and `openapi` drivers share, against a strict mock.

mod bad_days;
mod case;
mod operations;
mod reach;
mod rest_keys;
mod server;
mod shapes;
