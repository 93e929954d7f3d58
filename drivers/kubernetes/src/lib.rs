//! The built-in kubernetes driver.
