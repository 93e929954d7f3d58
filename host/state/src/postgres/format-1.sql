CREATE TABLE caisson.format (number integer NOT NULL);
INSERT INTO caisson.format VALUES (0);

CREATE TABLE caisson.stacks (
    id          integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name        text NOT NULL,
    environment text NOT NULL,
    lineage     text NOT NULL DEFAULT '',
    serial      bigint NOT NULL DEFAULT 0,
    key_id      text NOT NULL DEFAULT '',
    fence       bigint NOT NULL DEFAULT 0,
    origin      text NOT NULL DEFAULT '',
    -- Whoever took the advisory lock last.
    holder      bytea NOT NULL DEFAULT '',
    UNIQUE (name, environment)
);

CREATE TABLE caisson.entries (
    stack  integer NOT NULL REFERENCES caisson.stacks ON DELETE CASCADE,
    -- SHA-256 of the key, which may be too long for an index.
    digest bytea NOT NULL,
    key    text NOT NULL,
    body   bytea NOT NULL,
    PRIMARY KEY (stack, digest)
);

CREATE TABLE caisson.runs (
    stack integer NOT NULL REFERENCES caisson.stacks ON DELETE CASCADE,
    fence bigint NOT NULL,
    body  bytea NOT NULL,
    PRIMARY KEY (stack, fence)
);
