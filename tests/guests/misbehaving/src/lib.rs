//! One small guest for each way a driver can misbehave.
