//! Encodes objects in the format that the client accepts: as they are, or as the rows of a `meta.k8s.io` Table.

use std::sync::Arc;

use driftlog_adapters::server::Request;
use driftlog_engine::{Object, Time};
use serde_json::{Value, json};

use super::discovery::Resource;
use super::status::ApiResult;
use crate::render::kubectl::Columns;

pub struct ResponseFormat {
    api_version: String,
    list_kind: String,
    table: Option<TableFormat>,
}

struct TableFormat {
    columns: Columns,
    /// Whether each row carries the whole object, or only its metadata.
    has_whole_objects: bool,
}

impl ResponseFormat {
    pub fn new(resource: &Resource, request: &Request) -> ResponseFormat {
        let is_table = request.header("accept").is_some_and(|accept| accept.contains("as=Table"));
        ResponseFormat {
            api_version: resource.api_version.clone(),
            list_kind: format!("{}List", resource.kind.name),
            table: is_table.then(|| TableFormat {
                columns: Columns::of(&resource.kind, resource.definition.as_ref()),
                has_whole_objects: request.parameter("includeObject") == Some("Object"),
            }),
        }
    }

    pub fn one(&self, object: &Arc<Object>, now: Time) -> ApiResult<Vec<u8>> {
        match self.table {
            Some(_) => self.list(&[object], json!({"resourceVersion": object.resource_version()}), now),
            None => Ok(object.text().to_vec()),
        }
    }

    pub fn list(&self, objects: &[&Arc<Object>], metadata: Value, now: Time) -> ApiResult<Vec<u8>> {
        let Some(table) = &self.table else {
            // The recorded bytes of each object are copied without parsing them.
            let kind = json!(self.list_kind);
            let api_version = json!(self.api_version);
            let mut list =
                format!(r#"{{"kind":{kind},"apiVersion":{api_version},"metadata":{metadata},"items":["#).into_bytes();
            for (index, object) in objects.iter().enumerate() {
                list.extend((index > 0).then_some(b','));
                list.extend_from_slice(&object.text());
            }
            list.extend(b"]}");
            return Ok(list);
        };

        let definitions = table.columns.titles().map(|(title, is_wide)| {
            let format = if title == "NAME" { "name" } else { "" };
            json!({"name": title, "type": "string", "format": format, "description": "", "priority": u8::from(is_wide)})
        });
        let rows = objects.iter().map(|object| Ok(table.row(object.value()?, now)));
        let reply = json!({
            "kind": "Table", "apiVersion": "meta.k8s.io/v1", "metadata": metadata,
            "columnDefinitions": definitions.collect::<Vec<_>>(), "rows": rows.collect::<ApiResult<Vec<_>>>()?,
        });
        Ok(reply.to_string().into())
    }
}

impl TableFormat {
    fn row(&self, object: Value, now: Time) -> Value {
        let cells = self.columns.cells(&object, now);
        if self.has_whole_objects {
            return json!({"cells": cells, "object": object});
        }
        let metadata = &object["metadata"];
        json!({
            "cells": cells,
            "object": {"kind": "PartialObjectMetadata", "apiVersion": "meta.k8s.io/v1", "metadata": metadata},
        })
    }
}
