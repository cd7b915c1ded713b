//! DNS servers: their policies, zones and records.

use super::{Setting, prelude::*};

words! {
    pub enum DnsImplementation {
        Bind = "bind", Coredns = "coredns", Powerdns = "powerdns", KnotDns = "knot_dns", Nsd = "nsd",
        WindowsDns = "windows_dns", Dnsmasq = "dnsmasq", Unbound = "unbound", Other = "other", Unknown = "unknown",
    }
    pub enum DnsRole {
        Authoritative = "authoritative", RecursiveResolver = "recursive_resolver",
        ForwardingResolver = "forwarding_resolver", CachingResolver = "caching_resolver",
        StubResolver = "stub_resolver", Other = "other", Unknown = "unknown",
    }
    pub enum ZoneKind {
        Primary = "primary", Secondary = "secondary", Stub = "stub", Forward = "forward", Hint = "hint",
        Catalog = "catalog", Other = "other", Unknown = "unknown",
    }
    pub enum ZonePurpose {
        Forward = "forward", Reverse = "reverse", ServiceDiscovery = "service_discovery",
        Infrastructure = "infrastructure", Other = "other", Unknown = "unknown",
    }
    pub enum RecordClass {
        In = "in", Ch = "ch", Hs = "hs", None = "none", Any = "any", Other = "other", Unknown = "unknown",
    }
    pub enum RecordType {
        A = "a", Aaaa = "aaaa", Cname = "cname", Ns = "ns", Mx = "mx", Ptr = "ptr", Soa = "soa", Srv = "srv",
        Txt = "txt", Caa = "caa", Ds = "ds", Dnskey = "dnskey", Rrsig = "rrsig", Nsec = "nsec", Nsec3 = "nsec3",
        Tlsa = "tlsa", Svcb = "svcb", Https = "https", Other = "other", Unknown = "unknown",
    }
    pub enum RecordProvenance {
        Axfr = "axfr", Ixfr = "ixfr", Query = "query", ConfigurationFile = "configuration_file", ZoneFile = "zone_file",
        ProviderApi = "provider_api", RuntimeDefault = "runtime_default", OperatorOverride = "operator_override",
        Unknown = "unknown", Other = "other",
    }
    pub enum ForwarderTransport {
        Udp = "udp", Tcp = "tcp", Tls = "tls", Https = "https", Other = "other", Unknown = "unknown",
    }
    pub enum ForwardingPolicy {
        First = "first", Only = "only", Random = "random", RoundRobin = "round_robin", Sequential = "sequential",
        None = "none", Other = "other", Unknown = "unknown",
    }
    pub enum DnssecValidation {
        Enabled = "enabled", Disabled = "disabled", Auto = "auto", Permissive = "permissive", Unknown = "unknown",
        Other = "other",
    }
}

const U16: i64 = u16::MAX as i64;
const U32: i64 = u32::MAX as i64;

record! {
    /// A name server, with its zones and its policies.
    pub struct DnsService {
        dns_service_id: String [identifier()],
        service?: String,
        implementation: Governed<DnsImplementation> = DnsImplementation::Unknown,
        version?: String,
        name?: String,
        roles?: Vec<Governed<DnsRole>> [one_or_many()],
        configuration_file_refs?: Vec<String> [one_or_many(), path()],
        log_file_refs?: Vec<String> [one_or_many(), path()],
        resolver_policy?: Option<ResolverPolicy>,
        dynamic_update?: Option<DynamicUpdate>,
        zones?: Vec<Zone> [unique_by("zone_id")],
        settings?: Vec<Setting> [unique_by("name")],
        description?: String,
    }

    /// For whom a [`DnsService`] recurses, and where it forwards.
    pub struct ResolverPolicy {
        recursion_enabled?: Flag,
        allow_recursion?: Vec<String> [one_or_many(), one_word()],
        forwarders?: Vec<DnsForwarder>,
        forwarding_policy: Var<ForwardingPolicy> = ForwardingPolicy::Unknown,
        dnssec_validation: Var<DnssecValidation> = DnssecValidation::Unknown,
        query_logging?: Flag,
        default_logging?: Flag,
        description?: String,
    }

    /// A server that a resolver passes queries on to.
    pub struct DnsForwarder {
        address: String [one_word()],
        port: Var<i64> [min(1), max(U16)] = 53,
        transport: Governed<ForwarderTransport> = ForwarderTransport::Udp,
        tls_server_name?: String,
        description?: String,
    }

    /// Who may change a [`DnsService`]'s records while it runs.
    pub struct DynamicUpdate {
        enabled?: Flag,
        allowed_clients?: Vec<String> [one_or_many(), one_word()],
        key_names?: Vec<String> [one_or_many(), non_blank(), unique()],
        policy?: String,
        description?: String,
    }

    /// A part of the name space that a [`DnsService`] serves or forwards.
    pub struct Zone {
        zone_id: String [identifier()],
        name: String [one_word()],
        kind: Governed<ZoneKind> = ZoneKind::Unknown,
        purpose: Governed<ZonePurpose> = ZonePurpose::Unknown,
        zone_class: Var<RecordClass> = RecordClass::In,
        provenance: Governed<RecordProvenance> = RecordProvenance::Unknown,
        zone_file_refs?: Vec<String> [one_or_many(), path()],
        transfer?: Option<ZoneTransfer>,
        rrsets?: Vec<RecordSet> [unique_by("rrset_id")],
        description?: String,
    }
    check = Self::check;

    /// Who may copy a [`Zone`], and between which servers.
    pub struct ZoneTransfer {
        axfr_enabled?: Flag,
        ixfr_enabled?: Flag,
        allowed_clients?: Vec<String> [one_or_many(), one_word()],
        primary_servers?: Vec<String> [one_or_many(), one_word()],
        secondary_servers?: Vec<String> [one_or_many(), one_word()],
        description?: String,
    }

    /// The records of one owner, class and type.
    pub struct RecordSet {
        rrset_id: String [identifier()],
        owner: String [one_word()],
        record_type: Var<RecordType>,
        zone_class: Var<RecordClass> = RecordClass::In,
        ttl?: Count [min(0), max(U32)],
        /// The number of a `record_type` that is `other`.
        type_code?: Count [min(0), max(U16)],
        records: Vec<DnsRecord> [min_items(1)],
        provenance: Governed<RecordProvenance> = RecordProvenance::Unknown,
        description?: String,
    }
    check = Self::check;

    /// One member of a [`RecordSet`]: raw `rdata`, or the field that goes with the set's type.
    pub struct DnsRecord {
        rdata?: String,
        address?: String [optional_ip()],
        target?: String [one_word().or_empty()],
        text?: Vec<String> [one_or_many(), non_empty()],
        soa?: Option<SoaData>,
        mx?: Option<MxData>,
        srv?: Option<SrvData>,
        description?: String,
    }
    check = Self::check;

    /// A zone's primary server, its contact, its serial number and its timers.
    pub struct SoaData {
        mname: String [one_word()],
        rname: String [one_word()],
        serial: Var<i64> [min(0), max(U32)],
        refresh: Var<i64> [min(0), max(U32)],
        retry: Var<i64> [min(0), max(U32)],
        expire: Var<i64> [min(0), max(U32)],
        minimum: Var<i64> [min(0), max(U32)],
    }

    /// A mail server for a name. The lowest `preference` is tried first.
    pub struct MxData {
        preference: Var<i64> [min(0), max(U16)],
        exchange: String [one_word()],
    }

    /// The host and port at which a service is offered.
    pub struct SrvData {
        priority: Var<i64> [min(0), max(U16)],
        weight: Var<i64> [min(0), max(U16)],
        port: Var<i64> [min(1), max(U16)],
        target: String [one_word()],
    }
}

impl Zone {
    fn check(&self, check: &mut Check<'_>) {
        let sets = self.rrsets.iter().map(|set| Some((set.owner.to_lowercase(), &set.zone_class, &set.record_type)));
        check.distinct("rrsets", "owner, class and type", sets);
    }
}

impl RecordSet {
    fn check(&self, check: &mut Check<'_>) {
        if matches!(self.type_code, Some(Var::Value(_))) {
            check.exact("record_type");
        }
        let Some(kind) = self.record_type.value() else { return };
        let is_numbered = (kind == RecordType::Other) == self.type_code.is_some();
        check.require(is_numbered, "type_code", "`record_type: other` and `type_code` go together");
        for (at, record) in self.records.iter().enumerate() {
            for (field, _) in record.typed_data().filter(|(_, kinds)| !kinds.contains(&kind)) {
                check.refuse(
                    &format!("records/{at}/{field}"),
                    format!("a record of type `{kind}` cannot have this `{field}`"),
                );
            }
        }
    }
}

impl DnsRecord {
    fn check(&self, check: &mut Check<'_>) {
        let has_data = !self.rdata.is_empty() || self.typed_data().next().is_some();
        check.require(has_data, "", "a record needs `rdata`, `address`, `target`, `text`, `soa`, `mx` or `srv`");
    }

    /// Each field that is given, with the types of record that may have it.
    fn typed_data(&self) -> impl Iterator<Item = (&'static str, &'static [RecordType])> {
        use RecordType::{A, Aaaa, Cname, Mx, Ns, Ptr, Soa, Srv, Txt};
        let addressed: &[RecordType] = match parse_address(&self.address) {
            Some(ip) if ip.is_ipv4() => &[A],
            Some(_) => &[Aaaa],
            None => &[A, Aaaa],
        };
        let fields = [
            ("address", !self.address.is_empty(), addressed),
            ("target", !self.target.is_empty(), &[Cname, Ns, Ptr]),
            ("text", !self.text.is_empty(), &[Txt]),
            ("soa", self.soa.is_some(), &[Soa]),
            ("mx", self.mx.is_some(), &[Mx]),
            ("srv", self.srv.is_some(), &[Srv]),
        ];
        fields.into_iter().filter_map(|(field, is_given, kinds)| is_given.then_some((field, kinds)))
    }
}
