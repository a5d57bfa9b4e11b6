//! Limits on the memory and time that reading a capture may take. `docs/captures.md` lists the same figures.

/// The size of one line or document, which may be a list of many objects. It also limits a zip file that must be held
/// in memory.
pub(super) const DOCUMENT_BYTES: usize = 512 << 20;
/// How deeply archives and compression may be nested in each other.
pub(super) const LAYERS: usize = 8;
/// How deeply lists may be nested in lists. `jq -s` makes a list of lists from several outputs.
pub(super) const LIST_NESTING: usize = 8;
/// How deeply an audit event may be nested in the export of a cloud's log service.
pub(super) const EXPORT_NESTING: usize = 10;
/// How deeply the values of a YAML document may be nested.
pub(super) const YAML_NESTING: usize = 120;
/// How many aliases one YAML document may have.
pub(super) const YAML_ALIASES: usize = 10_000;
/// How many values the aliases of one YAML document may repeat.
pub(super) const YAML_REPEATS: usize = 200_000;
/// How much text the aliases of one YAML document may repeat.
pub(super) const YAML_REPEATED_BYTES: usize = 8 << 20;
/// The largest window of a decompressor, as a power of two.
pub(super) const WINDOW_LOG: u32 = 30;
/// How much any source may unpack to, however small it is.
pub(super) const FREE_EXPANSION_BYTES: u64 = 256 << 20;
/// How many times its own size a source may unpack to beyond that. This is three times zstd's ratio on a fleet's watch
/// traffic, and half of gzip's ratio on zeros.
pub(super) const EXPANSION_RATIO: u64 = 500;
