//! Builds a watch stream for a test, and summarises what the rules found in it.

use serde_json::{Value, json};

use super::{Sandbox, items};

/// Watch events, each with its second. Minutes and seconds count from 09:00.
#[derive(Default)]
pub struct Stream(Vec<(u32, Value)>);

pub fn time(minute: u32) -> String {
    time_of_second(minute * 60)
}

pub fn time_of_second(second: u32) -> String {
    format!("2026-03-02T{:02}:{:02}:{:02}Z", 9 + second / 3600, second / 60 % 60, second % 60)
}

impl Stream {
    /// Adds an event. `what` is `KIND NAME`, and `fields` are merged into the object.
    ///
    /// A kind that Kubernetes does not have, such as `Widget`, gets the group `example.com`.
    pub fn event(&mut self, minute: u32, change: &str, what: &str, fields: Value) -> &mut Stream {
        self.event_at_second(minute * 60, change, what, fields)
    }

    pub fn event_at_second(&mut self, second: u32, change: &str, what: &str, fields: Value) -> &mut Stream {
        let (kind, name) = what.split_once(' ').unwrap();
        let api_version = match kind {
            "Node" | "Pod" | "ConfigMap" | "Service" => "v1",
            "EndpointSlice" => "discovery.k8s.io/v1",
            "Lease" => "coordination.k8s.io/v1",
            _ => "example.com/v1",
        };
        let namespace = (kind != "Node").then_some("shop");
        let version = (self.0.len() + 1).to_string();
        let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "uid": name}});
        json_patch::merge(&mut object, &json!({"metadata": {"namespace": namespace, "resourceVersion": version}}));
        json_patch::merge(&mut object, &fields);
        self.0.push((second, json!({"time": time_of_second(second), "type": change, "object": object})));
        self
    }

    /// Adds a `MODIFIED` event, which also creates the object if it is new.
    pub fn put(&mut self, minute: u32, what: &str, fields: Value) -> &mut Stream {
        self.event(minute, "MODIFIED", what, fields)
    }

    /// Writes the events in order of time, as `stream.jsonl`.
    pub fn write(&mut self, sandbox: &Sandbox) {
        self.0.sort_by_key(|(second, _)| *second);
        let lines = self.0.iter_mut().enumerate().map(|(index, (_, line))| {
            line["object"]["metadata"]["resourceVersion"] = json!((index + 1).to_string());
            format!("{line}\n")
        });
        sandbox.write("stream.jsonl", lines.collect::<String>());
    }

    /// Returns the JSON output of `replay`, with the rules run up to this minute.
    pub fn replay(&mut self, minute: u32) -> Value {
        let sandbox = Sandbox::new();
        self.write(&sandbox);
        sandbox.json(&format!("replay stream.jsonl --until {}", time(minute)))
    }
}

/// Returns `name state HH:MM: message` for each finding that has opened.
pub fn opened(report: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let opened = items(&report["findings"]).iter().filter(|finding| finding["openedAt"].is_string());
    let line = |finding: &Value| {
        format!(
            "{} {} {}: {}",
            text(&finding["subject"]["name"]),
            text(&finding["state"]),
            &text(&finding["openedAt"])[11..16],
            text(&finding["message"])
        )
    };
    let mut lines = Vec::from_iter(opened.map(line));
    lines.sort();
    lines
}

/// Returns `managedFields` in which one manager owns these fields.
pub fn managed_fields(manager: &str, fields: Value) -> Value {
    json!([{"manager": manager, "operation": "Update", "fieldsType": "FieldsV1", "fieldsV1": fields}])
}
