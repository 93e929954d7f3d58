#!/bin/sh
# A compiler wrapper that does nothing. check.py says why it needs one.
exec "$@"
