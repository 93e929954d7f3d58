//! Runs the tests of a stack on a simulated world.
