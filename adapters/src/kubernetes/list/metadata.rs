//! Lists only the metadata of objects. An API server writes that far more cheaply as protobuf than as JSON.

use driftlog_engine::{Name, Query};
use prost::Message;
use serde::Deserialize;

use super::Page;
use crate::kubernetes::resource::Resource;
use crate::{Connection, Error};

/// In order of preference: metadata as protobuf, metadata as JSON, and whole objects.
const ACCEPT: &str = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,\
                      application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const PROTOBUF_MAGIC: &[u8] = b"k8s\0";

/// An object or a bookmark of which only the metadata is parsed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct PartialObject {
    pub metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub namespace: Name,
    pub name: Name,
    pub uid: Name,
    pub resource_version: Name,
}

/// The needed fields of `runtime.Unknown` and of `meta.k8s.io/v1`.
mod proto {
    #[derive(prost::Message)]
    pub struct Envelope {
        #[prost(message, required, tag = 1)]
        pub content: TypeMeta,
        #[prost(message, required, tag = 2)]
        pub list: List,
    }

    #[derive(prost::Message)]
    pub struct TypeMeta {
        #[prost(string, tag = 2)]
        pub kind: String,
    }

    #[derive(prost::Message)]
    pub struct List {
        #[prost(message, required, tag = 1)]
        pub metadata: ListMeta,
        #[prost(message, repeated, tag = 2)]
        pub items: Vec<Item>,
    }

    #[derive(prost::Message)]
    pub struct ListMeta {
        #[prost(string, tag = 2)]
        pub resource_version: String,
        #[prost(string, tag = 3)]
        pub next_page: String,
    }

    #[derive(prost::Message)]
    pub struct Item {
        #[prost(message, required, tag = 1)]
        pub metadata: ObjectMeta,
    }

    #[derive(prost::Message)]
    pub struct ObjectMeta {
        #[prost(string, tag = 1)]
        pub name: String,
        #[prost(string, tag = 3)]
        pub namespace: String,
        #[prost(string, tag = 5)]
        pub uid: String,
        #[prost(string, tag = 6)]
        pub resource_version: String,
    }
}

impl Connection {
    /// Returns the list's resourceVersion and the metadata of its items.
    pub(crate) async fn list_metadata(
        &self,
        resource: &Resource,
        query: &Query,
    ) -> Result<(Name, Vec<Metadata>), Error> {
        self.list(resource, query, ACCEPT, |body| self.metadata_page(query, body)).await
    }

    /// The resourceVersion that a list would have now.
    pub(crate) async fn current_version(&self, resource: &Resource, query: &Query) -> Result<Name, Error> {
        let body = self.get(&resource.url(query, &[("limit", "1")]), ACCEPT).await?;
        Ok(self.metadata_page(query, &body)?.version)
    }

    fn metadata_page(&self, query: &Query, body: &[u8]) -> Result<Page<Metadata>, Error> {
        let Some(message) = body.strip_prefix(PROTOBUF_MAGIC) else {
            return self.json_page(query, body, |json| Ok(self.parse::<PartialObject>("an item", json)?.metadata));
        };
        // Another type could decode as an empty list, and would say that every object is gone.
        let envelope = proto::Envelope::decode(message)
            .ok()
            .filter(|envelope| envelope.content.kind == "PartialObjectMetadataList");
        let list = envelope.map(|envelope| envelope.list).filter(|list| !list.metadata.resource_version.is_empty());
        let Some(proto::List { metadata, items }) = list else {
            return Err(self.malformed(format!("the list of {query} is not the expected protobuf")));
        };
        let items = items.into_iter().map(|proto::Item { metadata }| Metadata {
            namespace: metadata.namespace.into(),
            name: metadata.name.into(),
            uid: metadata.uid.into(),
            resource_version: metadata.resource_version.into(),
        });
        Ok(Page { version: metadata.resource_version.into(), next: metadata.next_page, items: items.collect() })
    }
}
