//! A closed profile as totals, and as a timeline in the Trace Event Format, which Perfetto opens.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::time::Duration;

use eager::{Cost, Log, Phase, Site};
use serde_json::{Value as Json, json};

/// Each grouping lists the costliest first.
pub fn totals(log: &Log) -> Json {
    let mut total = Cost::default();
    log.sites.iter().for_each(|(_, cost)| total += *cost);
    let operator = |site: &Site| match site.phase {
        Phase::Backward => format!("{} (backward)", site.operator),
        _ => site.operator.to_string(),
    };
    json!({
        "elapsed_seconds": log.elapsed.as_secs_f64(),
        "total": row("total", total),
        "operator": grouped(log, operator),
        "cell": grouped(log, |site| site.scope.to_string()),
        "line": grouped(log, line),
        "spans_left_out": log.spans_left_out,
    })
}

fn line(site: &Site) -> String {
    site.source.as_ref().map_or_else(|| "-".into(), ToString::to_string)
}

fn grouped(log: &Log, name: impl Fn(&Site) -> String) -> Json {
    let mut groups = BTreeMap::<String, Cost>::new();
    for (site, cost) in &log.sites {
        *groups.entry(name(site)).or_default() += *cost;
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, cost)| Reverse(cost.time));
    groups.into_iter().map(|(name, cost)| row(&name, cost)).collect()
}

fn row(name: &str, cost: Cost) -> Json {
    json!({"name": name, "seconds": cost.time.as_secs_f64(), "calls": cost.calls,
        "bytes": cost.bytes, "copies": cost.copies, "copied_bytes": cost.copied_bytes,
        "sent_bytes": cost.sent_bytes})
}

/// The caller's own work has one track, and each rank of a compiled step has another.
pub fn timeline(log: &Log) -> String {
    let track = |rank: Option<usize>| rank.map_or(1, |rank| rank + 2);
    let micros = |time: Duration| time.as_nanos() as f64 / 1e3;
    let process = json!({"ph": "M", "pid": 1, "name": "process_name",
        "args": {"name": "Sporeling"}});
    // Events are written one by one, since a tree of them all would be many times as large.
    let mut text = format!("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{process}");
    let mut push = |event: Json| write!(text, ",\n{event}").expect("a string takes any text");
    for rank in log.spans.iter().map(|span| span.rank).collect::<BTreeSet<_>>() {
        let name = rank.map_or_else(|| "eager".into(), |rank| format!("graph, rank {rank}"));
        push(json!({"ph": "M", "pid": 1, "tid": track(rank), "name": "thread_name",
            "args": {"name": name}}));
    }
    for span in &log.spans {
        let (site, cost) = (&log.sites[span.site].0, span.cost);
        let mut facts = json!({"cell": &*site.scope, "line": line(site),
            "device": site.device.to_string(), "bytes": cost.bytes});
        for (key, bytes) in [("copied_bytes", cost.copied_bytes), ("sent_bytes", cost.sent_bytes)] {
            if bytes > 0 {
                facts[key] = bytes.into();
            }
        }
        push(json!({"ph": "X", "pid": 1, "tid": track(span.rank), "name": &*site.operator,
            "cat": site.phase.name(), "ts": micros(span.start), "dur": micros(cost.time),
            "args": facts}));
    }
    text + "\n]}\n"
}
