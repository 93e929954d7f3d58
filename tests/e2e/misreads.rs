//! Input that could be misread is read rightly or refused.
