-- The file of this name in `../sqlite` says what each table and column is for.
-- Text is `COLLATE "C"`, so that it sorts by byte as it does there.

CREATE TABLE store (
    id         TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    key_digest TEXT COLLATE "C" NOT NULL
);

CREATE TABLE sealed (
    digest     TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    ciphertext BYTEA NOT NULL
);

CREATE TABLE tokens (
    digest      TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    id          TEXT COLLATE "C" NOT NULL UNIQUE,
    actor       TEXT COLLATE "C" NOT NULL,
    role        TEXT COLLATE "C" NOT NULL,
    environment TEXT COLLATE "C",
    controls    TEXT COLLATE "C",
    created_at  BIGINT NOT NULL,
    expires_at  BIGINT,
    revoked_at  BIGINT
);

-- A sequence's numbers commit out of order, and a counter's row would be locked for as long as a client takes. So a
-- record has a provisional number, above all others, until its transaction commits; only commits wait for each other.
CREATE SEQUENCE audit_provisional START 4611686018427387904;

CREATE TABLE audit (
    id           BIGINT NOT NULL PRIMARY KEY DEFAULT nextval('audit_provisional'),
    at           BIGINT NOT NULL,
    environment  TEXT COLLATE "C",
    actor        TEXT COLLATE "C",
    action       TEXT COLLATE "C" NOT NULL,
    allowed      BIGINT NOT NULL,
    operation_id TEXT COLLATE "C",
    reason       TEXT COLLATE "C"
);
CREATE INDEX audit_by_environment ON audit (environment, id, allowed);
CREATE INDEX audit_of_strangers ON audit (id) WHERE actor IS NULL;

CREATE FUNCTION number_audit_record() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('reeve audit'), hashtext(TG_TABLE_SCHEMA));
    UPDATE audit SET id = 1 + COALESCE((SELECT id FROM audit WHERE id < 4611686018427387904 ORDER BY id DESC LIMIT 1), 0)
    WHERE id = NEW.id;
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER in_commit_order AFTER INSERT ON audit DEFERRABLE INITIALLY DEFERRED
FOR EACH ROW WHEN (NEW.id >= 4611686018427387904) EXECUTE FUNCTION number_audit_record();

CREATE TABLE environments (
    name          TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    backend       TEXT COLLATE "C" NOT NULL,
    fence         BIGINT NOT NULL,
    sequence      BIGINT NOT NULL,
    revision      BIGINT NOT NULL,
    entries_since BIGINT NOT NULL DEFAULT 0,
    desired       TEXT COLLATE "C" REFERENCES sealed (digest),
    scenario_name TEXT COLLATE "C",
    created_at    BIGINT NOT NULL
);

CREATE TABLE disclosures (
    environment TEXT COLLATE "C" NOT NULL,
    address     TEXT COLLATE "C" NOT NULL,
    concern     TEXT COLLATE "C" NOT NULL,
    reason      TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (environment, address, concern)
);

CREATE TABLE plans (
    digest   TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    document TEXT COLLATE "C" NOT NULL
);

CREATE TABLE plan_forms (
    environment TEXT COLLATE "C" NOT NULL,
    form        TEXT COLLATE "C" NOT NULL,
    plan        TEXT COLLATE "C" NOT NULL REFERENCES plans (digest),
    revision    BIGINT NOT NULL,
    recorded_at BIGINT NOT NULL,
    PRIMARY KEY (environment, form)
);

CREATE TABLE operations (
    id                TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    environment       TEXT COLLATE "C" NOT NULL REFERENCES environments (name),
    number            BIGINT NOT NULL,
    actor             TEXT COLLATE "C" NOT NULL,
    kind              TEXT COLLATE "C" NOT NULL,
    context           TEXT COLLATE "C" NOT NULL,
    job               TEXT COLLATE "C" NOT NULL,
    idempotency_key   TEXT COLLATE "C",
    request_digest    TEXT COLLATE "C",
    submitted_at      BIGINT NOT NULL,
    state             TEXT COLLATE "C" NOT NULL,
    updated_at        BIGINT NOT NULL,
    plan              TEXT COLLATE "C" REFERENCES plans (digest),
    revision          BIGINT,
    diagnostics       TEXT COLLATE "C" NOT NULL,
    changed_addresses TEXT COLLATE "C" NOT NULL,
    UNIQUE (environment, number)
);
CREATE UNIQUE INDEX operations_by_key ON operations (environment, actor, idempotency_key)
    WHERE idempotency_key IS NOT NULL;
CREATE INDEX operations_by_revision ON operations (environment, revision) WHERE revision IS NOT NULL;
CREATE INDEX operations_unfinished ON operations (environment, number) WHERE state IN ('accepted', 'running');

CREATE TABLE journal (
    environment TEXT COLLATE "C" NOT NULL,
    operation   BIGINT NOT NULL,
    sequence    BIGINT NOT NULL,
    at          BIGINT NOT NULL,
    kind        TEXT COLLATE "C" NOT NULL,
    address     TEXT COLLATE "C",
    detail      TEXT COLLATE "C",
    PRIMARY KEY (environment, operation, sequence)
);
CREATE INDEX journal_in_order ON journal (environment, sequence);

CREATE VIEW transitions AS
SELECT o.id AS operation_id, j.environment, j.sequence, j.at, j.kind AS state
FROM journal j JOIN operations o ON o.environment = j.environment AND o.number = j.operation
WHERE j.kind IN ('accepted', 'running', 'succeeded', 'failed', 'cancelled', 'indeterminate');

CREATE TABLE holdings (
    environment TEXT COLLATE "C" NOT NULL,
    address     TEXT COLLATE "C" NOT NULL,
    digest      TEXT COLLATE "C" NOT NULL,
    sequence    BIGINT NOT NULL,
    settled     BIGINT NOT NULL,
    intent      TEXT COLLATE "C",
    PRIMARY KEY (environment, address, digest)
);

CREATE TABLE owed (
    environment TEXT COLLATE "C" NOT NULL,
    address     TEXT COLLATE "C" NOT NULL,
    mark        BIGINT NOT NULL,
    reason      TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (environment, address)
);

CREATE TABLE history (
    environment   TEXT COLLATE "C" NOT NULL,
    operation     BIGINT NOT NULL,
    address       TEXT COLLATE "C" NOT NULL,
    action        TEXT COLLATE "C" NOT NULL,
    mark          BIGINT NOT NULL,
    holding       TEXT COLLATE "C",
    resource_type TEXT COLLATE "C" NOT NULL,
    status        TEXT COLLATE "C",
    entry         TEXT COLLATE "C",
    sealed_payload TEXT COLLATE "C",
    authority     TEXT COLLATE "C",
    PRIMARY KEY (environment, operation, address)
);
CREATE INDEX history_by_address ON history (environment, address, operation);

CREATE TABLE provenance (
    environment      TEXT COLLATE "C" NOT NULL,
    operation        BIGINT NOT NULL,
    address          TEXT COLLATE "C" NOT NULL,
    position         BIGINT NOT NULL,
    field_path       TEXT COLLATE "C" NOT NULL,
    domain           TEXT COLLATE "C" NOT NULL,
    requirement_kind TEXT COLLATE "C" NOT NULL,
    explicitness     TEXT COLLATE "C" NOT NULL,
    provenance       TEXT COLLATE "C" NOT NULL,
    governing_scope  TEXT COLLATE "C",
    artifact_satisfaction TEXT COLLATE "C",
    PRIMARY KEY (environment, operation, address, position)
);

CREATE TABLE snapshot (
    environment TEXT COLLATE "C" NOT NULL,
    address     TEXT COLLATE "C" NOT NULL,
    operation   BIGINT NOT NULL,
    PRIMARY KEY (environment, address)
);

-- Tells a writer whether a commit was made, when its answer is lost. It is no part of the records, nor of a backup.
CREATE TABLE _commits (
    id     BIGINT      NOT NULL PRIMARY KEY,
    number BIGINT      NOT NULL,
    at     TIMESTAMPTZ NOT NULL DEFAULT now()
);
