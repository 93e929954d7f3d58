//! The built-in postgres driver.
