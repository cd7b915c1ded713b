-- The snapshot's result fields: records, of which a key has one at a time, and histories, which grow.
-- A row belongs to the revisions from `since` up to but not including `until`, so earlier snapshots stay readable.
CREATE TABLE results (
    environment TEXT   NOT NULL,
    -- An address or an id; empty in a field that has one record in all.
    key         TEXT   NOT NULL,
    field       TEXT   NOT NULL,
    -- Counts from 1 for each key and field, and is never used twice.
    position    BIGINT NOT NULL,
    since       BIGINT NOT NULL,
    -- NULL while the row is in the latest snapshot.
    until       BIGINT,
    document    TEXT   NOT NULL,
    -- The `episode_id` of an event in a participant's history.
    episode     TEXT,
    PRIMARY KEY (environment, key, field, position)
);
CREATE INDEX results_current ON results (environment, key, field, position) WHERE until IS NULL;
CREATE INDEX results_by_episode ON results (environment, key, episode, field, position) WHERE episode IS NOT NULL;

-- SEM-218 observation disclosures: what a backend saw of each concern that has a row in `provenance`.
CREATE TABLE observations (
    environment          TEXT   NOT NULL,
    operation            BIGINT NOT NULL,
    address              TEXT   NOT NULL,
    requirement_kind     TEXT   NOT NULL,
    verification_scope   TEXT   NOT NULL,
    observation_strength TEXT   NOT NULL,
    document             TEXT   NOT NULL,
    PRIMARY KEY (environment, operation, address, requirement_kind)
) WITHOUT ROWID;
