//! Database servers: their objects, roles and grants.

use super::prelude::*;

words! {
    pub enum DatabaseEngine {
        Postgresql = "postgresql", Mysql = "mysql", Mariadb = "mariadb", Sqlite = "sqlite", Mongodb = "mongodb",
        Mssql = "mssql", Oracle = "oracle", Redis = "redis", Other = "other", Unknown = "unknown",
    }
    pub enum DatabaseProtocol {
        Postgresql = "postgresql", Mysql = "mysql", Tds = "tds", Mongodb = "mongodb", Redis = "redis", Other = "other",
        Unknown = "unknown",
    }
    pub enum ObjectOrigin {
        Scenario = "scenario", BuiltIn = "built_in", System = "system", Unknown = "unknown", Other = "other",
    }
    pub enum DatabaseRoleType {
        Login = "login", Group = "group", Application = "application", Service = "service", Admin = "admin",
        System = "system", Other = "other", Unknown = "unknown",
    }
    pub enum DatabaseObjectType { Database = "database", Schema = "schema", Table = "table" }
    pub enum DatabaseAuthMethod {
        Password = "password", Md5 = "md5", ScramSha256 = "scram_sha_256", Cert = "cert", Trust = "trust",
        Peer = "peer", Ident = "ident", Gssapi = "gssapi", Sspi = "sspi", Ldap = "ldap", Radius = "radius",
        Other = "other", Unknown = "unknown",
    }
}

record! {
    /// A database server, with its objects, roles and grants.
    pub struct DatabaseService {
        database_service_id: String [identifier()],
        service?: String,
        engine: Governed<DatabaseEngine> = DatabaseEngine::Other,
        protocol: Governed<DatabaseProtocol> = DatabaseProtocol::Unknown,
        version?: String,
        name?: String,
        description?: String,
        listeners?: Vec<DatabaseListener>,
        databases?: Vec<Database> [
            unique_by("database_id"), unique_by("schemas/schema_id"), unique_by("schemas/tables/table_id"),
        ],
        roles?: Vec<DatabaseRole> [unique_by("role_id")],
        grants?: Vec<DatabaseGrant>,
        settings?: Vec<Setting> [unique_by("name")],
    }
    check = Self::check;

    /// An address or a socket at which a [`DatabaseService`] takes connections.
    pub struct DatabaseListener {
        address: String [
            text(is_listen_address, "be `*`, an IP address, a host name or a socket's path").or_variable(),
        ],
        port?: Count [min(1), max(65535)],
        description?: String,
    }

    /// One of the named sets of schemas that a [`DatabaseService`] holds.
    pub struct Database {
        database_id: String [identifier()],
        name: String [non_blank()],
        origin: Governed<ObjectOrigin> = ObjectOrigin::Unknown,
        schemas?: Vec<DatabaseSchema>,
        description?: String,
    }

    /// A namespace of tables in a [`Database`].
    pub struct DatabaseSchema {
        schema_id: String [identifier()],
        name: String [non_blank()],
        origin: Governed<ObjectOrigin> = ObjectOrigin::Unknown,
        tables?: Vec<DatabaseTable>,
        description?: String,
    }

    /// A table by its name alone: a scenario lists no columns or rows.
    pub struct DatabaseTable {
        table_id: String [identifier()],
        name: String [non_blank()],
        description?: String,
    }

    /// A login or a group of a [`DatabaseService`].
    pub struct DatabaseRole {
        role_id: String [identifier()],
        name: String [non_blank()],
        role_type: Governed<DatabaseRoleType> = DatabaseRoleType::Other,
        origin: Governed<ObjectOrigin> = ObjectOrigin::Unknown,
        can_login?: Flag,
        description?: String,
    }

    /// A role's privileges on a database, a schema or a table.
    pub struct DatabaseGrant {
        grantee_role_ref: String [non_blank()],
        object_type: Var<DatabaseObjectType>,
        object_ref: String [non_blank()],
        privileges: Vec<String> [one_or_many(), min_items(1), non_blank(), unique()],
        with_grant_option?: Var<bool>,
        description?: String,
    }

    /// A setting of a database or DNS server.
    pub struct Setting {
        name: String [non_blank()],
        value?: String,
        value_classification: Var<Sensitivity> = Sensitivity::Unknown,
        provenance: Governed<SettingProvenance> = SettingProvenance::Unknown,
        description?: String,
    }
    check = |it: &Self, check| withhold(check, "value", it.value.is_empty(), it.value_classification.as_str());

    /// The detail of a relationship from an application to a database.
    pub struct DatabaseAccess {
        role_ref?: String,
        auth_method: Governed<DatabaseAuthMethod> = DatabaseAuthMethod::Other,
        description?: String,
    }
}

fn is_listen_address(address: &str) -> bool {
    is_one_word(address) && (address.starts_with('/') || is_bind_address(address))
}

impl DatabaseService {
    fn check(&self, check: &mut Check<'_>) {
        let spoken = match self.engine.known() {
            Some(DatabaseEngine::Postgresql) => DatabaseProtocol::Postgresql,
            Some(DatabaseEngine::Mysql | DatabaseEngine::Mariadb) => DatabaseProtocol::Mysql,
            Some(DatabaseEngine::Mssql) => DatabaseProtocol::Tds,
            Some(DatabaseEngine::Mongodb) => DatabaseProtocol::Mongodb,
            Some(DatabaseEngine::Redis) => DatabaseProtocol::Redis,
            _ => return,
        };
        if self.protocol != spoken && self.protocol != DatabaseProtocol::Unknown && !self.protocol.is_variable() {
            check.refuse("protocol", format!("the protocol of `{}` is `{spoken}`", self.engine.as_str()));
        }
    }
}
