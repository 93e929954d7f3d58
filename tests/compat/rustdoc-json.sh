#!/bin/sh
# Stands in for rustdoc, and writes the unstable JSON that cargo-semver-checks reads.
# RUSTC_BOOTSTRAP is set only here, because build scripts watch it and would cause a rebuild.
RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Z unstable-options --output-format=json \
    --document-private-items --document-hidden-items --cap-lints=allow
