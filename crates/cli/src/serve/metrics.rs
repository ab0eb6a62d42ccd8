//! The HTTP response to a scrape by Prometheus, in the best format that the scraper accepts.

use super::http::{Request, Response};
use std::collections::HashMap;
use std::rc::Rc;
use timevar_prometheus::Metrics;

/// The only format that can hold native histograms.
const PROTOBUF: &str =
    "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

/// The metrics in each format that has been asked for. They are worked out once, however many ask,
/// and so must be dropped when the metrics change.
#[derive(Default)]
pub struct Responses {
    bodies: HashMap<&'static str, Rc<[u8]>>,
}

impl Responses {
    pub fn to(&mut self, request: &Request, metrics: &Metrics) -> Response {
        // Prometheus lists the formats in the order in which it prefers them.
        let accepted = request.accepted.trim_start();
        let (content_type, encode): (_, fn(&Metrics) -> Vec<u8>) =
            if accepted.starts_with("application/vnd.google.protobuf") {
                (PROTOBUF, Metrics::to_protobuf)
            } else if accepted.contains("application/openmetrics-text") {
                (OPEN_METRICS, |metrics| metrics.to_open_metrics().into())
            } else {
                (TEXT, |metrics| metrics.to_text().into())
            };
        let body = self.bodies.entry(content_type);
        Response {
            status: "200 OK",
            content_type,
            body: body.or_insert_with(|| encode(metrics).into()).clone(),
        }
    }
}
