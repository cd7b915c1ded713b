//! Search, wide-column and key-value stores.

use super::prelude::*;

words! {
    pub enum DatastoreEngine {
        Opensearch = "opensearch", Elasticsearch = "elasticsearch", Cassandra = "cassandra", Scylladb = "scylladb",
        Redis = "redis", Valkey = "valkey", Memcached = "memcached", Unknown = "unknown", Other = "other",
    }
    pub enum DataModel {
        SearchIndex = "search_index", WideColumn = "wide_column", KeyValue = "key_value", Relational = "relational",
        Unknown = "unknown", Other = "other",
    }
    pub enum PartitionKind {
        Index = "index", Keyspace = "keyspace", LogicalDb = "logical_db", ColumnFamily = "column_family",
        Unknown = "unknown", Other = "other",
    }
    pub enum DatastoreNodeRole {
        ClusterManager = "cluster_manager", Data = "data", Ingest = "ingest", Coordinating = "coordinating", Ml = "ml",
        Seed = "seed", Coordinator = "coordinator", Unknown = "unknown", Other = "other",
    }
    pub enum DatastoreEndpointRole { Client = "client", Peer = "peer", Unknown = "unknown", Other = "other" }
    pub enum EvictionPolicy {
        Noeviction = "noeviction", AllkeysLru = "allkeys_lru", AllkeysLfu = "allkeys_lfu",
        AllkeysRandom = "allkeys_random", VolatileLru = "volatile_lru", VolatileLfu = "volatile_lfu",
        VolatileRandom = "volatile_random", VolatileTtl = "volatile_ttl", Unknown = "unknown", Other = "other",
    }
    pub enum ReplicationStrategy {
        SimpleStrategy = "simple_strategy", NetworkTopologyStrategy = "network_topology_strategy", Unknown = "unknown",
        Other = "other",
    }
    pub enum TransportSecurityMode { None = "none", Tls = "tls", MutualTls = "mutual_tls" }
    pub enum DatastoreSettingScope { Cluster = "cluster", Node = "node", Partition = "partition", Engine = "engine" }
}

record! {
    /// A search, wide-column or key-value store.
    pub struct DatastoreService {
        datastore_service_id: String [identifier()],
        service?: String,
        engine: Governed<DatastoreEngine> = DatastoreEngine::Unknown,
        data_model: Var<DataModel> = DataModel::Unknown,
        protocol?: String,
        version?: String,
        name?: String,
        cluster?: Option<DatastoreCluster>,
        nodes?: Vec<DatastoreNode>,
        partitions?: Vec<Partition>,
        templates?: Vec<IndexTemplate> [before(|tree| named_entries(tree, "template_id"))],
        aliases?: Vec<String> [one_or_many(), unique()],
        mappings?: Vec<IndexMapping> [before(|tree| named_entries(tree, "mapping_id"))],
        lifecycle_policies?: Vec<String> [one_or_many(), unique()],
        ingest_pipelines?: Vec<String> [one_or_many(), unique()],
        persistence?: Option<Persistence>,
        pubsub_channels?: Vec<String> [one_or_many(), unique()],
        queues_streams?: Vec<String> [one_or_many(), unique()],
        transport_security?: Option<TransportSecurity>,
        backup_targets?: Vec<String> [one_or_many(), unique()],
        settings?: Vec<DatastoreSetting>,
        authorization_ref?: String,
        description?: String,
    }
    check = Self::check;

    /// What is known of all the nodes of a [`DatastoreService`] together.
    pub struct DatastoreCluster {
        cluster_id: String [identifier()],
        uuid?: String,
        name?: String,
        health?: String,
        discovery_mode?: String,
        partitioner?: String,
        native_protocol_version?: String,
        node_count?: Count [min(0)],
        shard_total?: Count [min(0)],
        shard_primaries?: Count [min(0)],
        doc_count?: Count [min(0)],
        store_size_bytes?: Count [min(0)],
        description?: String,
    }

    /// A member of a store's cluster, which is not a node of the scenario.
    pub struct DatastoreNode {
        node_id: String [identifier()],
        name?: String,
        roles?: Vec<Governed<DatastoreNodeRole>> [one_or_many(), unique()],
        is_coordinator?: Flag,
        engine_version?: String,
        build_hash?: String,
        build_type?: String,
        heap_init_bytes?: Count [byte_size()],
        heap_max_bytes?: Count [byte_size()],
        memory_locked?: Flag,
        endpoints?: Vec<DatastoreEndpoint>,
        plugins?: Vec<DatastorePlugin>,
        description?: String,
    }
    check = |it: &Self, check| {
        in_order(check, ("heap_init_bytes", &it.heap_init_bytes), ("heap_max_bytes", &it.heap_max_bytes));
    };

    /// Where a [`DatastoreNode`] listens for clients or for its peers.
    pub struct DatastoreEndpoint {
        endpoint_id: String [identifier()],
        role: Governed<DatastoreEndpointRole> = DatastoreEndpointRole::Unknown,
        protocol?: String,
        address?: String,
        port?: Count [min(1), max(65535)],
        description?: String,
    }

    /// An extension that is installed on a [`DatastoreNode`].
    pub struct DatastorePlugin {
        plugin_id: String [identifier()],
        name?: String [non_blank().or_empty()],
        version?: String,
        description?: String,
    }

    /// An index, a keyspace or the like.
    pub struct Partition {
        partition_id: String [identifier()],
        kind: Governed<PartitionKind> = PartitionKind::Unknown,
        name?: String,
        uuid?: String,
        shard_count?: Count [min(0)],
        replica_count?: Count [min(0)],
        doc_count?: Count [min(0)],
        doc_count_deleted?: Count [min(0)],
        store_size_bytes?: Count [min(0)],
        creation_timestamp?: String,
        open_closed_status?: String,
        replication_strategy: Governed<ReplicationStrategy> = ReplicationStrategy::Unknown,
        replication_factor?: Count [min(0)],
        per_dc_factor_map?: Map<Var<i64>> [min(0)],
        durable_writes?: Flag,
        datatype_census?: Map<Var<i64>> [min(0)],
        health?: String,
        description?: String,
    }

    /// A summary of the fields of a search index.
    pub struct IndexMapping {
        mapping_id: String [identifier()],
        name?: String,
        partition_ref?: String,
        top_level_field_count?: Count [min(0)],
        leaf_field_count?: Count [min(0)],
        field_type_census?: Map<Var<i64>> [min(0)],
        dynamic_policy?: String,
        dynamic_template_count?: Count [min(0)],
        date_detection?: Flag,
        schema_digest?: String,
        evidence_refs?: Vec<String> [one_or_many(), unique()],
        description?: String,
    }

    /// What new indices get if their names match.
    pub struct IndexTemplate {
        template_id: String [identifier()],
        name?: String,
        index_patterns?: Vec<String> [one_or_many(), unique()],
        /// Each value is text, a whole number, true or false.
        settings_summary?: Map<Json> [before(plain_values)],
        mapping_ref?: String,
        template_digest?: String,
        evidence_refs?: Vec<String> [one_or_many(), unique()],
        description?: String,
    }

    /// How an in-memory store saves its data, and what it evicts.
    pub struct Persistence {
        persistence_id: String [identifier()],
        rdb_save_points?: Vec<String> [one_or_many()],
        aof?: Flag,
        eviction: Governed<EvictionPolicy> = EvictionPolicy::Unknown,
        maxmemory?: String,
        description?: String,
    }

    /// Whether a store uses TLS, and whom it verifies.
    pub struct TransportSecurity {
        transport_security_id: String [identifier()],
        mode: Var<TransportSecurityMode> = TransportSecurityMode::None,
        client_verification?: Flag,
        node_verification?: Flag,
        description?: String,
    }

    /// A configured value of a store, at one scope.
    pub struct DatastoreSetting {
        setting_id: String [identifier()],
        scope: Var<DatastoreSettingScope> = DatastoreSettingScope::Engine,
        provenance: Governed<SettingProvenance> = SettingProvenance::Unknown,
        classification: Var<Sensitivity> = Sensitivity::Unknown,
        name?: String [non_blank().or_empty()],
        value?: String,
        description?: String,
    }
    check = |it: &Self, check| withhold(check, "value", it.value.is_empty(), it.classification.as_str());
}

/// Reads `logs` as `{ID: logs, name: logs}`, alone or in a list.
fn named_entries(tree: &mut Tree, id: &str) -> Result<(), String> {
    if tree.text().is_some() {
        tree.wrap_in_list();
    }
    let Value::List(entries) = &mut tree.value else { return Ok(()) };
    for entry in entries.iter_mut().filter(|entry| entry.text().is_some()) {
        let name = entry.clone();
        entry.wrap_in_map(id);
        entry.entries_mut().into_iter().for_each(|fields| _ = fields.insert("name".to_owned(), name.clone()));
    }
    Ok(())
}

fn plain_values(tree: &mut Tree) -> Result<(), String> {
    for entry in tree.children_mut() {
        match entry.value {
            Value::Text(_) | Value::Int(_) | Value::Bool(_) => {}
            Value::Float(number) if number as i64 as f64 == number => entry.value = Value::Int(number as i64),
            _ => return Err("have only text, whole numbers, true and false as values".to_owned()),
        }
    }
    Ok(())
}

impl DatastoreService {
    fn check(&self, check: &mut Check<'_>) {
        check.distinct_ids(&[
            "datastore_service_id",
            "cluster/cluster_id",
            "persistence/persistence_id",
            "transport_security/transport_security_id",
            "nodes/node_id",
            "nodes/plugins/plugin_id",
            "nodes/endpoints/endpoint_id",
            "partitions/partition_id",
            "templates/template_id",
            "mappings/mapping_id",
            "settings/setting_id",
        ]);
        for (at, partition) in self.partitions.iter().enumerate() {
            let has_columns =
                matches!(partition.kind.known(), Some(PartitionKind::Keyspace | PartitionKind::ColumnFamily));
            if has_columns && self.data_model == DataModel::KeyValue {
                let message = format!("a `key_value` store has no `{}`", partition.kind.as_str());
                check.refuse(&format!("partitions/{at}/kind"), message);
            }
        }
    }
}
