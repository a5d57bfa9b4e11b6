//! A page of one materialized view at one moment.

use anyhow::Result;
use driftlog_engine::View;
use serde_json::{Value, json};

use crate::analysis::limits;
use crate::render::health;
use crate::render::page::{Page, views};
use crate::serve::web::Timeline;
use crate::serve::web::parameters::Parameters;

const MAX_ROWS: usize = 500;

pub fn json(site: &Timeline, asked: Parameters) -> Result<Value> {
    let view: View = asked.required("name")?;
    let filter = asked.filter();
    let offset = asked.offset()?;
    let limit = asked.optional("limit")?.unwrap_or(MAX_ROWS).min(MAX_ROWS);
    site.with_moment(asked, |_, moment| {
        let mut page = Page::default();
        page.fields("Inferred", moment.inference_notice());
        page.fields("Warning", limits::caveats(moment));
        let (content, total) = match view {
            View::Health => {
                let mut content = views::of_health(moment, &filter)?;
                health::limit_fields(moment.health()).into_iter().for_each(|(label, text)| content.field(label, text));
                (content, 0)
            }
            view => views::of_view(view, moment, &filter, offset, limit),
        };
        page.append(content);
        Ok(json!({"page": page, "offset": offset, "limit": limit, "total": total}))
    })
}
