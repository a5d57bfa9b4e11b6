//! Checks a remedy's evidence before a write, by asking the server which versions those objects have now.

use driftlog_engine::{ListedVersion, Listing, Name, Query, ReadRequest, ReadResponse, Redactor};

use super::metadata::Metadata;
use crate::kubernetes::panics;
use crate::{Connection, Error};

impl Connection {
    /// Makes one consistent list of metadata for each query of the request. A failure is part of the response.
    pub async fn read(&self, request: &ReadRequest, redactor: &Redactor) -> ReadResponse {
        let listed = panics::catch(self.listings(&request.queries)).await.flatten();
        let listings = listed.map_err(|error| redactor.error(&error.to_string()));
        ReadResponse { remedy: request.remedy.clone(), asked_at: request.at, listings }
    }

    async fn listings(&self, queries: &[Query]) -> Result<Vec<Listing>, Error> {
        let mut listings = Vec::new();
        for query in queries {
            let (version, items) = match self.versions(query).await {
                // The discovery cache was out of date. It has been dropped, so the second attempt reads it again.
                Err(error) if error.code() == Some(404) => self.versions(query).await?,
                other => other?,
            };
            listings.push(Listing { query: query.clone(), version, items });
        }
        Ok(listings)
    }

    /// A kind that is not installed has no items and an empty resourceVersion.
    async fn versions(&self, query: &Query) -> Result<(Name, Vec<ListedVersion>), Error> {
        let Some(resource) = self.resolve(&query.kind, None).await? else { return Ok(Default::default()) };
        let (version, items) = self.list_metadata(&resource, query).await.inspect_err(|error| {
            if error.code() == Some(404) {
                self.discovery.forget(&resource);
            }
        })?;
        let listed =
            |Metadata { namespace, name, resource_version, .. }| ListedVersion { namespace, name, resource_version };
        Ok((version, items.into_iter().map(listed).collect()))
    }
}
