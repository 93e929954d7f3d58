//! Takes the secrets out of a stack and its state, so that the simulator can show them to anyone.
