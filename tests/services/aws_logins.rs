//! The identity that signs, for each way to log in to AWS.
