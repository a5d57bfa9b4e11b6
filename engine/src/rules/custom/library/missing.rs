//! Says why driftlog lacks a name or a function that other users of CEL have, so that it is not taken for a typo.

/// Each library that driftlog lacks, with its functions. A name that ends in a dot stands for all that begin with it.
const LIBRARIES: [(&str, &str); 8] = [
    ("Kubernetes' URL library", "url isURL getScheme getHost getHostname getPort getEscapedPath getQuery"),
    (
        "Kubernetes' IP address library",
        "ip isIP ip. family isUnspecified isLoopback isLinkLocalMulticast isLinkLocalUnicast isGlobalUnicast",
    ),
    ("Kubernetes' CIDR library", "cidr isCIDR containsIP containsCIDR masked prefixLength"),
    ("Kubernetes' format library", "format. validate"),
    ("Kubernetes' JSON patch library", "jsonpatch."),
    ("CEL's math extension", "math."),
    ("CEL's encoders extension", "base64."),
    ("CEL's bindings extension", "cel."),
];

/// `None` if no known library has the function. Its name includes its namespace, as in `format.uuid`.
pub fn why_no_function(name: &str) -> Option<String> {
    let is_named = |listed: &str| listed == name || listed.ends_with('.') && name.starts_with(listed);
    let (library, _) = LIBRARIES.iter().find(|(_, functions)| functions.split(' ').any(is_named))?;
    Some(format!("`{name}` belongs to {library}, which driftlog does not have"))
}

/// `None` if an admission policy has no such name either.
pub fn why_no_name(name: &str) -> Option<&'static str> {
    Some(match name {
        "request" => {
            "`request` exists only during admission, and driftlog sees an object after it was stored; \
             use `object.metadata` for its name, and `lastChange` for who wrote a field"
        }
        "authorizer" => "`authorizer` asks the API server during admission, and a rule reads only what was recorded",
        "params" => {
            "`params` comes from the binding of an admission policy, and a rule has none; \
             name that object under `related`, as `params`"
        }
        "namespaceObject" => {
            "`namespaceObject` is not looked up by itself; add it under `related`, as \
             `namespaceObject: {apiVersion: v1, kind: Namespace, name: object.metadata.namespace}`"
        }
        "self" | "oldSelf" => {
            "`self` and `oldSelf` belong to the validation rules of a CRD; write the field's whole path, \
             from `object` or from `oldObject`"
        }
        _ => return None,
    })
}
