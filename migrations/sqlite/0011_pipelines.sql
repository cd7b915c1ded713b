-- Inputs, outputs and reasons may hold secrets, so each BLOB here is sealed with the store's key.
CREATE TABLE pipeline_runs (
    environment TEXT NOT NULL,
    number BIGINT NOT NULL,
    id TEXT NOT NULL,
    -- The run that started it, or ''.
    parent TEXT NOT NULL,
    -- The sealed scenario whose project has the pipeline.
    scenario TEXT NOT NULL,
    -- A keyed digest of the pipeline and its input, once it has succeeded.
    success TEXT,
    summary TEXT NOT NULL,
    request BLOB NOT NULL,
    -- Both are NULL while it goes on.
    ended_at BIGINT,
    report BLOB,
    PRIMARY KEY (environment, number)
);
CREATE UNIQUE INDEX pipeline_runs_by_id ON pipeline_runs (environment, id);
CREATE INDEX pipeline_runs_by_parent ON pipeline_runs (environment, parent, number);
CREATE INDEX pipeline_runs_by_success ON pipeline_runs (environment, success) WHERE success IS NOT NULL;
CREATE INDEX pipeline_runs_going_on ON pipeline_runs (environment) WHERE ended_at IS NULL;

-- All that a run's state machine was told. Replaying it gives the run's state, so it goes when the run ends.
CREATE TABLE pipeline_inputs (
    environment TEXT NOT NULL,
    run TEXT NOT NULL,
    sequence BIGINT NOT NULL,
    entry BLOB NOT NULL,
    PRIMARY KEY (environment, run, sequence)
);

-- What happened in a run, for those who follow it.
CREATE TABLE pipeline_events (
    environment TEXT NOT NULL,
    run TEXT NOT NULL,
    sequence BIGINT NOT NULL,
    entry BLOB NOT NULL,
    PRIMARY KEY (environment, run, sequence)
);
