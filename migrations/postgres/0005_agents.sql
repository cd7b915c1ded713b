-- The file of this name in `../sqlite` says what each table and column is for.

CREATE TABLE agents (
    environment TEXT COLLATE "C" NOT NULL,
    id          TEXT COLLATE "C" NOT NULL,
    participant TEXT COLLATE "C" NOT NULL,
    series      TEXT COLLATE "C" NOT NULL,
    scenario    TEXT COLLATE "C" NOT NULL,
    enrolment   BYTEA NOT NULL,
    joined_at   BIGINT NOT NULL,
    seen_at     BIGINT NOT NULL,
    calls       BIGINT NOT NULL DEFAULT 0,
    model_calls BIGINT NOT NULL DEFAULT 0,
    tokens      BIGINT NOT NULL DEFAULT 0,
    micro_usd   BIGINT NOT NULL DEFAULT 0,
    noticed     BIGINT NOT NULL DEFAULT 0,
    paused_at   BIGINT,
    paused_for  BIGINT NOT NULL DEFAULT 0,
    ending      BYTEA,
    ended_at    BIGINT,
    PRIMARY KEY (environment, id)
);
CREATE INDEX agents_by_participant ON agents (environment, participant, joined_at);
CREATE INDEX agents_by_series ON agents (environment, series);
CREATE INDEX agents_live ON agents (environment) WHERE ended_at IS NULL;

CREATE TABLE agent_calls (
    environment     TEXT COLLATE "C" NOT NULL,
    number          BIGINT NOT NULL,
    id              TEXT COLLATE "C" NOT NULL,
    agent           TEXT COLLATE "C" NOT NULL,
    participant     TEXT COLLATE "C" NOT NULL,
    tool            TEXT COLLATE "C" NOT NULL,
    idempotency_key TEXT COLLATE "C",
    request         BYTEA NOT NULL,
    started_at      BIGINT NOT NULL,
    outcome         BYTEA,
    PRIMARY KEY (environment, number)
);
CREATE UNIQUE INDEX agent_calls_by_id ON agent_calls (environment, id);
CREATE INDEX agent_calls_by_participant ON agent_calls (environment, participant, number);
CREATE UNIQUE INDEX agent_calls_by_key ON agent_calls (environment, agent, idempotency_key)
    WHERE idempotency_key IS NOT NULL;
CREATE INDEX agent_calls_open ON agent_calls (environment, agent) WHERE outcome IS NULL;

CREATE TABLE agent_blobs (
    environment TEXT COLLATE "C" NOT NULL,
    agent       TEXT COLLATE "C" NOT NULL,
    name        TEXT COLLATE "C" NOT NULL,
    part        BIGINT NOT NULL,
    content     BYTEA NOT NULL,
    PRIMARY KEY (environment, agent, name, part)
);

CREATE TABLE agent_notices (
    environment TEXT COLLATE "C" NOT NULL,
    agent       TEXT COLLATE "C" NOT NULL,
    number      BIGINT NOT NULL,
    content     BYTEA NOT NULL,
    PRIMARY KEY (environment, agent, number)
);

CREATE TABLE agent_inbox (
    environment TEXT COLLATE "C" NOT NULL,
    id          TEXT COLLATE "C" NOT NULL,
    agent       TEXT COLLATE "C" NOT NULL,
    opened_at   BIGINT NOT NULL,
    closed      BIGINT NOT NULL,
    item        BYTEA NOT NULL,
    PRIMARY KEY (environment, id)
);
CREATE INDEX agent_inbox_in_order ON agent_inbox (environment, closed, opened_at);

CREATE TABLE agent_checkpoints (
    environment TEXT COLLATE "C" NOT NULL,
    id          TEXT COLLATE "C" NOT NULL,
    agent       TEXT COLLATE "C" NOT NULL,
    participant TEXT COLLATE "C" NOT NULL,
    taken_at    BIGINT NOT NULL,
    summary     TEXT COLLATE "C" NOT NULL,
    state       BYTEA NOT NULL,
    PRIMARY KEY (environment, id)
);
