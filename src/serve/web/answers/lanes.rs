//! A window of the lanes: either those of one incident, or all that pass the filter.

use anyhow::Result;
use serde_json::{Value, json};

use crate::render::lanes::{self, Selection, Window};
use crate::serve::web::Timeline;
use crate::serve::web::parameters::Parameters;

const MAX_LANES: usize = 1000;
const MAX_WIDTH: u32 = 8000;

pub fn json(site: &Timeline, asked: Parameters) -> Result<Value> {
    let range = asked.range()?;
    let window = Window {
        offset: asked.offset()?,
        limit: asked.required::<usize>("limit")?.min(MAX_LANES),
        width: asked.required::<u32>("width")?.min(MAX_WIDTH),
    };
    let only = asked.objects("only");
    let filtered = Selection::Filtered { filter: &asked.filter(), pinned: &asked.objects("pin") };
    let selection = if only.is_empty() { filtered } else { Selection::Only(&only) };
    site.with_index(|index| Ok(json!(lanes::draw(&index.chart, range, &selection, window))))
}
