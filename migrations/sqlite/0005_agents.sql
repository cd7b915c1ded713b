-- What agents say, are told and see may hold secrets, so each BLOB here is sealed with the store's key.

-- One row for each episode that was driven through the gateway.
CREATE TABLE agents (
    environment TEXT   NOT NULL,
    id          TEXT   NOT NULL,
    participant TEXT   NOT NULL,
    -- The first agent of those that share a run's budget.
    series      TEXT   NOT NULL,
    -- The sealed scenario that gives it its rights.
    scenario    TEXT   NOT NULL,
    enrolment   BLOB   NOT NULL,
    joined_at   BIGINT NOT NULL,
    seen_at     BIGINT NOT NULL,
    -- What it has spent itself, without its delegates.
    calls       BIGINT NOT NULL DEFAULT 0,
    model_calls BIGINT NOT NULL DEFAULT 0,
    tokens      BIGINT NOT NULL DEFAULT 0,
    micro_usd   BIGINT NOT NULL DEFAULT 0,
    -- The last of its notices that a result has carried.
    noticed     BIGINT NOT NULL DEFAULT 0,
    -- Since when it is paused, and the microseconds of earlier pauses.
    paused_at   BIGINT,
    paused_for  BIGINT NOT NULL DEFAULT 0,
    -- Why it ends. That is written first, and `ended_at` once its episode is terminated in the snapshot.
    ending      BLOB,
    ended_at    BIGINT,
    PRIMARY KEY (environment, id)
);
CREATE INDEX agents_by_participant ON agents (environment, participant, joined_at);
CREATE INDEX agents_by_series ON agents (environment, series);
CREATE INDEX agents_live ON agents (environment) WHERE ended_at IS NULL;

-- Each use of a tool. A row is written before the tool runs, so one without an outcome may have had its effect.
CREATE TABLE agent_calls (
    environment     TEXT   NOT NULL,
    number          BIGINT NOT NULL,
    id              TEXT   NOT NULL,
    agent           TEXT   NOT NULL,
    participant     TEXT   NOT NULL,
    tool            TEXT   NOT NULL,
    idempotency_key TEXT,
    request         BLOB   NOT NULL,
    started_at      BIGINT NOT NULL,
    outcome         BLOB,
    PRIMARY KEY (environment, number)
);
CREATE UNIQUE INDEX agent_calls_by_id ON agent_calls (environment, id);
CREATE INDEX agent_calls_by_participant ON agent_calls (environment, participant, number);
CREATE UNIQUE INDEX agent_calls_by_key ON agent_calls (environment, agent, idempotency_key)
    WHERE idempotency_key IS NOT NULL;
CREATE INDEX agent_calls_open ON agent_calls (environment, agent) WHERE outcome IS NULL;

-- Long output and checkpoints' archives, in parts of one size.
CREATE TABLE agent_blobs (
    environment TEXT   NOT NULL,
    agent       TEXT   NOT NULL,
    name        TEXT   NOT NULL,
    part        BIGINT NOT NULL,
    content     BLOB   NOT NULL,
    PRIMARY KEY (environment, agent, name, part)
);

-- The texts with which an operator steers an agent.
CREATE TABLE agent_notices (
    environment TEXT   NOT NULL,
    agent       TEXT   NOT NULL,
    number      BIGINT NOT NULL,
    content     BLOB   NOT NULL,
    PRIMARY KEY (environment, agent, number)
);

-- Questions and requests for approval that wait, or waited, for a person.
CREATE TABLE agent_inbox (
    environment TEXT   NOT NULL,
    id          TEXT   NOT NULL,
    agent       TEXT   NOT NULL,
    opened_at   BIGINT NOT NULL,
    closed      BIGINT NOT NULL,
    item        BLOB   NOT NULL,
    PRIMARY KEY (environment, id)
);
CREATE INDEX agent_inbox_in_order ON agent_inbox (environment, closed, opened_at);

CREATE TABLE agent_checkpoints (
    environment TEXT   NOT NULL,
    id          TEXT   NOT NULL,
    agent       TEXT   NOT NULL,
    participant TEXT   NOT NULL,
    taken_at    BIGINT NOT NULL,
    summary     TEXT   NOT NULL,
    state       BLOB   NOT NULL,
    PRIMARY KEY (environment, id)
);
