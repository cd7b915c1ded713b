CREATE TABLE runs (
    environment   TEXT   NOT NULL,
    number        BIGINT NOT NULL,
    -- The operation that started it.
    operation_id  TEXT   NOT NULL,
    summary       TEXT   NOT NULL,
    -- The snapshot revision whose entries it follows.
    entries_since BIGINT NOT NULL,
    -- The sealed scenario that it follows, and the snapshot revision as it was last taken further.
    scenario      TEXT,
    revision      BIGINT NOT NULL,
    started_at    BIGINT NOT NULL,
    -- Both are NULL while it goes on.
    ended_at      BIGINT,
    report        TEXT,
    PRIMARY KEY (environment, number)
);
CREATE UNIQUE INDEX runs_going_on ON runs (environment) WHERE ended_at IS NULL;
CREATE INDEX runs_by_operation ON runs (environment, operation_id);

-- All that a run's state machine was told, and when. Replaying it gives the run's state, so it goes when the run ends.
CREATE TABLE run_inputs (
    environment  TEXT   NOT NULL,
    run          BIGINT NOT NULL,
    sequence     BIGINT NOT NULL,
    at           BIGINT NOT NULL,
    -- The operation that asked for it, if one did.
    operation_id TEXT,
    input        TEXT   NOT NULL,
    PRIMARY KEY (environment, run, sequence)
);

-- What happened in a run, for those who follow it.
CREATE TABLE run_events (
    environment TEXT   NOT NULL,
    run         BIGINT NOT NULL,
    sequence    BIGINT NOT NULL,
    event       TEXT   NOT NULL,
    PRIMARY KEY (environment, run, sequence)
);

-- Orchestration plans whose stories and workflows are still to be started.
CREATE TABLE run_cues (
    environment  TEXT NOT NULL,
    operation_id TEXT NOT NULL,
    PRIMARY KEY (environment, operation_id)
) WITHOUT ROWID;

-- What results cite. It holds the output of nodes, with the scenario's secrets masked.
CREATE TABLE evidence (
    environment TEXT   NOT NULL,
    digest      TEXT   NOT NULL,
    -- When it was last cited.
    recorded_at BIGINT NOT NULL,
    document    TEXT   NOT NULL,
    PRIMARY KEY (environment, digest)
);
