-- Columns are BIGINT, TEXT or BLOB only, so that one set of statements can serve other databases too.
-- Times are microseconds since the Unix epoch. JSON is text, which keeps digested bytes intact.

-- One row. `key_digest` tells whether the key file is the one that sealed this store.
CREATE TABLE store (
    id         TEXT NOT NULL PRIMARY KEY,
    key_digest TEXT NOT NULL
);

-- The only table that holds secret values. `digest` is keyed, so it cannot be used to guess one.
CREATE TABLE sealed (
    digest     TEXT NOT NULL PRIMARY KEY,
    ciphertext BLOB NOT NULL
);

-- A token is never stored, and its row is never deleted, so the audit trail can always name it.
CREATE TABLE tokens (
    digest      TEXT   NOT NULL PRIMARY KEY,
    id          TEXT   NOT NULL UNIQUE,
    actor       TEXT   NOT NULL,
    role        TEXT   NOT NULL,
    -- NULL if it holds for the whole server.
    environment TEXT,
    -- The participant and controller that it is bound to.
    controls    TEXT,
    created_at  BIGINT NOT NULL,
    expires_at  BIGINT,
    revoked_at  BIGINT
) WITHOUT ROWID;

-- Every mutation and every denial.
CREATE TABLE audit (
    id           INTEGER PRIMARY KEY,
    at           BIGINT NOT NULL,
    environment  TEXT,
    actor        TEXT,
    action       TEXT   NOT NULL,
    allowed      BIGINT NOT NULL,
    operation_id TEXT,
    reason       TEXT
);
CREATE INDEX audit_by_environment ON audit (environment, id, allowed);
CREATE INDEX audit_of_strangers ON audit (id) WHERE actor IS NULL;

CREATE TABLE environments (
    name          TEXT   NOT NULL PRIMARY KEY,
    backend       TEXT   NOT NULL,
    -- Rises with each new owner. Every write of an owner names it.
    fence         BIGINT NOT NULL,
    -- The number of the latest journal record.
    sequence      BIGINT NOT NULL,
    revision      BIGINT NOT NULL,
    -- The latest revision that changed an entry. Those since have changed only results.
    entries_since BIGINT NOT NULL DEFAULT 0,
    -- The scenario that it should match; NULL once taken down.
    desired       TEXT REFERENCES sealed (digest),
    scenario_name TEXT,
    created_at    BIGINT NOT NULL
) WITHOUT ROWID;

-- What the desired scenario asks for and does not get.
CREATE TABLE disclosures (
    environment TEXT NOT NULL,
    address     TEXT NOT NULL,
    concern     TEXT NOT NULL,
    reason      TEXT NOT NULL,
    PRIMARY KEY (environment, address, concern)
) WITHOUT ROWID;

CREATE TABLE plans (
    digest   TEXT NOT NULL PRIMARY KEY,
    document TEXT NOT NULL
);

-- The keyed digests of the wire forms under which a plan may be submitted, each with its latest recording.
CREATE TABLE plan_forms (
    environment TEXT   NOT NULL,
    form        TEXT   NOT NULL,
    plan        TEXT   NOT NULL REFERENCES plans (digest),
    revision    BIGINT NOT NULL,
    recorded_at BIGINT NOT NULL,
    PRIMARY KEY (environment, form)
) WITHOUT ROWID;

CREATE TABLE operations (
    id                TEXT   NOT NULL PRIMARY KEY,
    environment       TEXT   NOT NULL REFERENCES environments (name),
    -- The journal record that admitted it. Other tables name an operation by this number.
    number            BIGINT NOT NULL,
    actor             TEXT   NOT NULL,
    kind              TEXT   NOT NULL,
    context           TEXT   NOT NULL,
    job               TEXT   NOT NULL,
    idempotency_key   TEXT,
    request_digest    TEXT,
    submitted_at      BIGINT NOT NULL,
    state             TEXT   NOT NULL,
    updated_at        BIGINT NOT NULL,
    plan              TEXT REFERENCES plans (digest),
    -- The snapshot revision that it published, if it changed anything.
    revision          BIGINT,
    diagnostics       TEXT   NOT NULL,
    changed_addresses TEXT   NOT NULL,
    UNIQUE (environment, number)
);
CREATE UNIQUE INDEX operations_by_key ON operations (environment, actor, idempotency_key)
    WHERE idempotency_key IS NOT NULL;
CREATE INDEX operations_by_revision ON operations (environment, revision) WHERE revision IS NOT NULL;
CREATE INDEX operations_unfinished ON operations (environment, number) WHERE state IN ('accepted', 'running');

-- Transitions, intents and outcomes, numbered per environment in commit order.
CREATE TABLE journal (
    environment TEXT   NOT NULL,
    operation   BIGINT NOT NULL,
    sequence    BIGINT NOT NULL,
    at          BIGINT NOT NULL,
    kind        TEXT   NOT NULL,
    address     TEXT,
    detail      TEXT,
    PRIMARY KEY (environment, operation, sequence)
) WITHOUT ROWID;
CREATE INDEX journal_in_order ON journal (environment, sequence);

CREATE VIEW transitions AS
SELECT o.id AS operation_id, j.environment, j.sequence, j.at, j.kind AS state
FROM journal j JOIN operations o ON o.environment = j.environment AND o.number = j.operation
WHERE j.kind IN ('accepted', 'running', 'succeeded', 'failed', 'cancelled', 'indeterminate');

-- Every intent whose effects may exist. One that is not settled is a cleanup record.
CREATE TABLE holdings (
    environment TEXT   NOT NULL,
    address     TEXT   NOT NULL,
    digest      TEXT   NOT NULL,
    sequence    BIGINT NOT NULL,
    settled     BIGINT NOT NULL,
    -- NULL if it holds a secret: then it is in `sealed`, under the same digest.
    intent      TEXT,
    PRIMARY KEY (environment, address, digest)
);

-- Addresses that need work whatever their payload says.
CREATE TABLE owed (
    environment TEXT   NOT NULL,
    address     TEXT   NOT NULL,
    mark        BIGINT NOT NULL,
    reason      TEXT   NOT NULL,
    PRIMARY KEY (environment, address)
) WITHOUT ROWID;

-- Each gated outcome, written as it arrives. It is published when its operation ends.
CREATE TABLE history (
    environment   TEXT   NOT NULL,
    operation     BIGINT NOT NULL,
    address       TEXT   NOT NULL,
    action        TEXT   NOT NULL,
    -- Owed marks up to this one are paid.
    mark          BIGINT NOT NULL,
    -- The holding that it settles.
    holding       TEXT,
    resource_type TEXT   NOT NULL,
    -- The snapshot entry and its status; NULL for a delete.
    status        TEXT,
    entry         TEXT,
    -- If the payload holds a secret, `entry` has null in its place, and this names it in `sealed`.
    sealed_payload TEXT,
    authority     TEXT,
    PRIMARY KEY (environment, operation, address)
);
CREATE INDEX history_by_address ON history (environment, address, operation);

CREATE TABLE provenance (
    environment      TEXT   NOT NULL,
    operation        BIGINT NOT NULL,
    address          TEXT   NOT NULL,
    position         BIGINT NOT NULL,
    field_path       TEXT   NOT NULL,
    domain           TEXT   NOT NULL,
    requirement_kind TEXT   NOT NULL,
    explicitness     TEXT   NOT NULL,
    provenance       TEXT   NOT NULL,
    governing_scope  TEXT,
    -- For a source that requires an artifact: which one the backend used, and how it came by it.
    artifact_satisfaction TEXT,
    PRIMARY KEY (environment, operation, address, position)
) WITHOUT ROWID;

-- The published snapshot: which row of `history` is current for each address.
CREATE TABLE snapshot (
    environment TEXT   NOT NULL,
    address     TEXT   NOT NULL,
    operation   BIGINT NOT NULL,
    PRIMARY KEY (environment, address)
) WITHOUT ROWID;
