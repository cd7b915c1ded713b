//! Web applications and their routes.

use super::prelude::*;
use crate::decode::duplicates;

words! {
    pub enum ApplicationProtocol {
        Http = "http", Https = "https", Ws = "ws", Wss = "wss", Other = "other", Unknown = "unknown",
    }
    pub enum ParameterLocation {
        Path = "path", Query = "query", Header = "header", Cookie = "cookie", Form = "form", JsonBody = "json_body",
        UploadedFile = "uploaded_file", Other = "other", Unknown = "unknown",
    }
    pub enum UpstreamScheme { Http = "http", Https = "https" }
}

const METHODS: &[&str] = &["GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"];
const URL_PATH: Rule =
    text(|path| path.starts_with('/') && is_one_word(path), "start with `/` and have no spaces").or_variable();

record! {
    /// A web application on a node.
    pub struct Application {
        application_id: String [identifier()],
        service?: String,
        protocol: Governed<ApplicationProtocol> = ApplicationProtocol::Http,
        name?: String,
        base_path?: String [URL_PATH.or_empty()],
        framework?: String,
        description?: String,
        routes?: Vec<Route> [unique_by("route_id")],
    }
    check = Self::check;

    /// A path and the methods that an [`Application`] answers there.
    pub struct Route {
        route_id: String [identifier()],
        path: String [URL_PATH],
        methods: Vec<String> [
            one_or_many(), before(|tree| respell(tree, str::to_uppercase)), min_items(1), one_of(METHODS).or_variable(),
        ],
        name?: String,
        description?: String,
        auth_required?: Flag,
        auth_scheme?: String,
        session_required?: Flag,
        parameters?: Vec<RouteParameter>,
        responses?: Vec<RouteResponse>,
        templates?: Vec<String> [one_or_many(), unique()],
        static_assets?: Vec<String> [one_or_many(), unique()],
        redirects?: Vec<Redirect>,
        disclosures?: Vec<RouteDisclosure>,
        exposed_fields?: Vec<ExposedField>,
        upstream_target?: Option<UpstreamTarget>,
    }
    check = Self::check;

    /// An input that a [`Route`] reads from a request.
    pub struct RouteParameter {
        name: String [non_blank()],
        location: Governed<ParameterLocation> = ParameterLocation::Other,
        required?: Flag,
        data_type?: String,
        description?: String,
    }

    /// A status that a [`Route`] may answer with.
    pub struct RouteResponse {
        status_code: Var<i64> [min(100), max(599)],
        content_type?: String,
        description?: String,
    }

    /// Where a [`Route`] sends its client instead, and when.
    pub struct Redirect {
        target: String [non_blank()],
        status_code?: Count [min(300), max(399)],
        condition?: String,
        description?: String,
    }

    /// What a route gives away, as in an error page.
    pub struct RouteDisclosure {
        trigger?: String,
        status_code?: Count [min(100), max(599)],
        disclosure?: String,
        sensitivity: Var<Sensitivity> = Sensitivity::Unknown,
        description?: String,
    }

    /// A value that a [`Route`] shows, and how secret it is.
    pub struct ExposedField {
        name: String [non_blank()],
        sensitivity: Var<Sensitivity> = Sensitivity::Unknown,
        value?: String,
        description?: String,
    }
    check = |field: &Self, check| withhold(check, "value", field.value.is_empty(), field.sensitivity.as_str());

    /// Where a proxy sends a route's requests.
    pub struct UpstreamTarget {
        target_node_ref?: String,
        target_service?: String,
        scheme: Var<UpstreamScheme> = UpstreamScheme::Http,
        tls_terminated_here?: Flag,
    }

    /// The detail of a relationship from a proxy to its origin.
    pub struct ProxyUpstream {
        route_ref: String [non_blank()],
        upstream_node_ref?: String,
        upstream_service_ref?: String,
        client_tls_terminated?: Flag,
        origin_plaintext?: Flag,
        body_limit?: String,
        description?: String,
    }
}

impl Application {
    fn check(&self, check: &mut Check<'_>) {
        let routes = self.routes.iter().enumerate().filter(|(_, route)| !is_variable(&route.path));
        let served: Vec<_> =
            routes.flat_map(|(at, route)| route.methods.iter().map(move |method| (at, method, &route.path))).collect();
        for (_, again) in
            duplicates(served.iter().map(|&(_, method, path)| (!is_variable(method)).then_some((method, path))))
        {
            let (at, method, _) = served[again];
            check.refuse(&format!("routes/{at}/path"), format!("`{method}` on this path is served twice"));
        }
    }
}

impl Route {
    fn check(&self, check: &mut Check<'_>) {
        check.distinct(
            "parameters",
            "parameter",
            self.parameters.iter().map(|each| Some((&each.location, &each.name))),
        );
    }
}
