//! Chooses the proxy for an API server, by the rules of Go's `net/http`, which kubectl follows.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

/// The proxy that `HTTPS_PROXY` (for a plain server, `HTTP_PROXY`) and `NO_PROXY` choose.
pub(crate) fn from_environment(server: &Uri) -> Option<Uri> {
    let variable = |name: &str| {
        [name, &name.to_lowercase()]
            .into_iter()
            .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
    };
    let name = if server.scheme_str() == Some("http") { "HTTP_PROXY" } else { "HTTPS_PROXY" };
    let value = variable(name).filter(|_| !is_exempt(server, &variable("NO_PROXY").unwrap_or_default()))?;
    let proxy = parse(&value);
    if proxy.is_none() {
        // The value is left out, since it may hold a password.
        tracing::warn!("{name} is ignored: it is not an http, https or socks5 URL");
    }
    proxy
}

/// Parses the URL of a proxy. The default scheme is `http`, and the default port of a SOCKS proxy is 1080.
pub(crate) fn parse(text: &str) -> Option<Uri> {
    let (scheme, rest) = text.split_once("://").unwrap_or(("http", text));
    let scheme = scheme.to_lowercase();
    let url: Uri = format!("{scheme}://{rest}").parse().ok()?;
    match (scheme.as_str(), url.port()) {
        ("socks5" | "socks5h", None) => format!("{scheme}://{}:1080", url.authority()?).parse().ok(),
        ("http" | "https" | "socks5" | "socks5h", _) => Some(url),
        _ => None,
    }
}

fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let port = server.port_u16().unwrap_or(if server.scheme_str() == Some("http") { 80 } else { 443 });
    host == "localhost"
        || ip_address(&host).is_some_and(|address| address.is_loopback())
        || no_proxy.to_lowercase().split(',').any(|entry| matches(entry.trim(), &host, port))
}

/// Whether one entry of `NO_PROXY` covers a host. An invalid entry covers none.
fn matches(entry: &str, host: &str, port: u16) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(network) = entry.parse::<IpNet>() {
        return ip_address(host).is_some_and(|address| network.contains(&address));
    }
    let name = match entry.rsplit_once(':').filter(|_| ip_address(entry).is_none()) {
        Some((name, only_port)) if only_port.is_empty() || only_port == port.to_string() => {
            name.trim_matches(['[', ']'])
        }
        Some(_) => return false,
        None => entry,
    };
    if let Some(address) = ip_address(host) {
        return ip_address(name) == Some(address);
    }
    // `.example.com` and `*.example.com` cover what is below that domain, and `example.com` covers itself as well.
    match name.strip_prefix("*.").or(name.strip_prefix('.')) {
        Some(domain) => host.ends_with(&format!(".{domain}")),
        None => !name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))),
    }
}

fn ip_address(text: &str) -> Option<IpAddr> {
    text.parse().ok().map(|address: IpAddr| address.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        let cases = [
            ("localhost:6443", "", true),
            ("127.8.0.1", "", true),
            ("[::1]:6443", "", true),
            ("api.example.com", "", false),
            ("api.example.com", ",, ,", false),
            ("api.example.com", "other, * ", true),
            ("api.example.com", "EXAMPLE.com", true),
            ("example.com", "example.com", true),
            ("badexample.com", "example.com", false),
            ("api.example.com", ".example.com", true),
            ("example.com", ".example.com", false),
            ("api.example.com", "*.example.com", true),
            ("example.com", "*.example.com", false),
            ("api.example.com", "*example.com", false),
            ("api.example.com", "example.com:443", true),
            ("api.example.com:6443", "example.com:443", false),
            ("api.example.com", "<local>,10.0.0.0/99,http://x,:443,example.com,", true),
            ("api.example.com", "192.0.2.0/24", false),
            ("192.0.2.7:6443", "192.0.2.1/24", true),
            ("192.0.2.7:6443", "192.0.2.7:6443", true),
            ("192.0.2.7:6443", "192.0.2.7:443", false),
            ("192.0.2.7", "192.0.2.*", false),
            ("[2001:db8::1]", "2001:DB8:0::1", true),
            ("[2001:db8::1]:6443", "[2001:db8::1]:6443", true),
            ("[2001:db8::1]", "2001:db8::/32", true),
        ];
        for (server, no_proxy, expected) in cases {
            let url = format!("https://{server}").parse().unwrap();
            assert_eq!(is_exempt(&url, no_proxy), expected, "{server} with NO_PROXY={no_proxy}");
        }
    }

    #[test]
    fn a_proxy_needs_no_scheme_and_no_port() {
        let parsed = |text| parse(text).map(|url| url.to_string());
        assert_eq!(parsed("me:pw@proxy:3128").as_deref(), Some("http://me:pw@proxy:3128/"));
        assert_eq!(parsed("SOCKS5://proxy").as_deref(), Some("socks5://proxy:1080/"));
        assert_eq!(parsed("ftp://proxy"), None);
    }
}
