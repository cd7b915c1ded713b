//! An engine's log and, if the standard `OTEL_*` variables name a receiver, its traces.

use std::{env, io, time::Duration};

use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    propagation::TraceContextPropagator,
    trace::{SdkTracerProvider, SpanData, SpanExporter},
};
use tracing::{Level, Metadata, level_filters::LevelFilter};
use tracing_subscriber::{
    Layer,
    filter::{Targets, filter_fn},
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

/// How long an engine that is leaving waits for a receiver to take its last spans.
const LAST_EXPORT: Duration = Duration::from_secs(2);

/// Dropping it sends the spans that are still held.
#[derive(Debug)]
#[must_use]
pub(crate) struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    /// Logs to stderr, at the level in `REEVE_LOG` or else at `level`.
    pub(crate) fn start(level: LevelFilter) -> Self {
        let level = env::var("REEVE_LOG").ok().and_then(|word| word.parse().ok()).unwrap_or(level);
        let log =
            tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
        let provider = provider();
        let traces = provider.as_ref().ok().and_then(Option::as_ref).map(|provider| {
            let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("reeve"));
            let layer = layer.with_location(false).with_threads(false).with_tracked_inactivity(false);
            layer.with_filter(filter_fn(is_traced).with_max_level_hint(Level::DEBUG))
        });
        // It warns of every reply that has only tool calls.
        let levels = Targets::new().with_default(level).with_target("genai", level.min(LevelFilter::ERROR));
        tracing_subscriber::registry().with(log.with_filter(levels)).with(traces).init();
        // These variables are often set for other programs, so a fault in them stops no lab.
        Self(provider.inspect_err(|why| tracing::warn!("no traces are sent: {why}")).ok().flatten())
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(provider) = &self.0 {
            let _ = provider.shutdown_with_timeout(LAST_EXPORT);
        }
    }
}

/// Only Reeve's own, which hold no secret. A reconciler's span lasts as long as its environment.
fn is_traced(what: &Metadata<'_>) -> bool {
    let is_wanted = if what.is_span() { what.name() != "reconciler" } else { *what.level() <= Level::INFO };
    is_wanted && what.target().starts_with("reeve")
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn provider() -> Result<Option<SdkTracerProvider>, String> {
    let says = |name, word| variable(name).is_some_and(|value| value.eq_ignore_ascii_case(word));
    if setting("ENDPOINT").is_none() || says("OTEL_SDK_DISABLED", "true") || says("OTEL_TRACES_EXPORTER", "none") {
        return Ok(None);
    }
    if setting("PROTOCOL").is_some_and(|protocol| protocol != "http/protobuf") {
        return Err("OTEL_EXPORTER_OTLP_PROTOCOL must be `http/protobuf`, which receivers take on port 4318".into());
    }
    // It fails only if there is one already.
    #[expect(deprecated, reason = "it lacks post-quantum key exchange, but the other provider needs a long C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build().map_err(|it| it.to_string())?;
    let mut resource =
        Resource::builder().with_attribute(opentelemetry::KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    let attributes = variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
    if variable("OTEL_SERVICE_NAME").is_none() && !attributes.contains("service.name=") {
        resource = resource.with_service_name("reeve");
    }
    opentelemetry::global::set_text_map_propagator(TraceContextPropagator::new());
    Ok(Some(SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(Loud(exporter)).build()))
}

/// The SDK would drop spans without a word.
#[derive(Debug)]
struct Loud(opentelemetry_otlp::SpanExporter);

impl SpanExporter for Loud {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let spans = batch.len();
        // The error would quote the endpoint, which may hold a password.
        self.0.export(batch).await.inspect_err(|_| tracing::warn!(spans, "the OTLP receiver did not take these"))
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.0.set_resource(resource);
    }
}
