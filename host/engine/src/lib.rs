//! The planner and dispatcher, as a state machine with no I/O.
