//! Tells the field managers of people's tools from those of controllers.

/// How the field managers of tools that people run begin. A browser, and so a web console, appears as `Mozilla`.
/// driftlog is listed so that a label which it restores for a person still counts as that person's.
const TOOLS: [&str; 10] = [
    "kubectl",
    "oc",
    "Mozilla",
    "k9s",
    "headlamp",
    "node-fetch",
    "Terraform",
    "HashiCorp",
    "OpenAPI-Generator",
    "driftlog",
];

/// Whether a field manager is a tool that a person runs. `kubectl-edit` is one, and `octavia` is not.
pub fn is_manual_tool(manager: &str) -> bool {
    TOOLS.iter().filter_map(|tool| manager.strip_prefix(tool)).any(|rest| !rest.starts_with(char::is_alphabetic))
}
