CREATE TABLE stacks (
    id          INTEGER PRIMARY KEY,
    name        TEXT NOT NULL,
    environment TEXT NOT NULL,
    lineage     TEXT NOT NULL DEFAULT '',
    serial      INTEGER NOT NULL DEFAULT 0,
    key_id      TEXT NOT NULL DEFAULT '',
    fence       INTEGER NOT NULL DEFAULT 0,
    origin      TEXT NOT NULL DEFAULT '',
    -- The count and the checksums show damage that leaves the file well-formed.
    entries     INTEGER NOT NULL DEFAULT 0,
    checksum    INTEGER NOT NULL,
    UNIQUE (name, environment)
) STRICT;

CREATE TABLE entries (
    stack    INTEGER NOT NULL,
    key      TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    body     BLOB NOT NULL,
    PRIMARY KEY (stack, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE runs (
    stack INTEGER NOT NULL,
    fence INTEGER NOT NULL,
    body  BLOB NOT NULL,
    PRIMARY KEY (stack, fence)
) STRICT, WITHOUT ROWID;
