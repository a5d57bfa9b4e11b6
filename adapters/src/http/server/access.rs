//! Checks the host name and the bearer token of each request.

use std::io;

use subtle::ConstantTimeEq;

use super::Request;

/// Which requests a server answers.
#[derive(Clone)]
pub struct Access {
    token: Option<String>,
    hosts: Option<Vec<String>>,
}

impl Access {
    /// Allows every request. Use this only for a site that shows nothing of a cluster's objects, such as the probes.
    pub fn open() -> Access {
        Access { token: None, hosts: None }
    }

    /// Requires a new random token, and one of `hosts` in the `Host` header. The second check defeats DNS rebinding,
    /// where a web page points its own host name at this server.
    pub fn guarded(hosts: Vec<String>) -> io::Result<Access> {
        let mut bytes = [0; 24];
        getrandom::fill(&mut bytes).map_err(io::Error::other)?;
        Ok(Access { token: Some(bytes.iter().map(|byte| format!("{byte:02x}")).collect()), hosts: Some(hosts) })
    }

    /// Requires this token, under any host name.
    pub fn with_token(token: &str) -> Access {
        Access { token: Some(token.into()), hosts: None }
    }

    /// The token that clients must send. It is empty if none is required.
    pub fn token(&self) -> &str {
        self.token.as_deref().unwrap_or_default()
    }

    /// On failure, returns the status code and the message to answer with.
    pub(super) fn check(&self, request: &Request, is_public: bool) -> Result<(), (u16, &'static str)> {
        let authority = request.header("host").and_then(|host| host.parse::<http::uri::Authority>().ok());
        let host = authority.as_ref().map_or("", |authority| authority.host().trim_matches(['[', ']']));
        if self.hosts.as_ref().is_some_and(|hosts| !hosts.iter().any(|known| known.eq_ignore_ascii_case(host))) {
            return Err((403, "driftlog does not answer under this host name; --allow-host adds one"));
        }
        let given = request.header("authorization").and_then(|value| value.strip_prefix("Bearer ")).unwrap_or_default();
        match &self.token {
            Some(token) if !is_public && !bool::from(token.as_bytes().ct_eq(given.as_bytes())) => {
                Err(match self.hosts {
                    Some(_) => {
                        (401, "the token is missing or wrong; `driftlog serve` makes a new one each time it starts")
                    }
                    None => (401, "the token is missing or wrong"),
                })
            }
            _ => Ok(()),
        }
    }
}
