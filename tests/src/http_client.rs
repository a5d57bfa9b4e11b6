//! A plain HTTP client for the servers that tests start on loopback.

/// An agent that ignores proxy settings and does not treat an error status as a failure.
pub(crate) fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into()
}

/// Sends a GET request and returns the status and the body of the response.
pub fn get(url: &str, headers: &[(&str, &str)]) -> (u16, String) {
    let request = headers.iter().fold(agent().get(url), |request, (name, value)| request.header(*name, *value));
    let mut response = request.call().unwrap_or_else(|error| panic!("{url}: {error}"));
    (response.status().as_u16(), response.body_mut().read_to_string().expect("the body is text"))
}

/// Sends a GET request and returns one header of the response.
pub fn response_header(url: &str, name: &str) -> Option<String> {
    let response = agent().get(url).call().unwrap_or_else(|error| panic!("{url}: {error}"));
    Some(response.headers().get(name)?.to_str().ok()?.into())
}
