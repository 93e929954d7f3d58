//! The suite that `caisson driver test` runs against a driver.
