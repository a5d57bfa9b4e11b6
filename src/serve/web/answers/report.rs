//! The report of what the page shows: a finding, a failing object, or a period under the page's filter.

use anyhow::Result;
use driftlog_replay::explain;

use crate::render::report::{Basis, Format, IncidentReport};
use crate::serve::web::Timeline;
use crate::serve::web::parameters::Parameters;

pub fn html(site: &Timeline, asked: Parameters) -> Result<String> {
    site.with_moment(asked, |index, moment| {
        let basis = Basis { source: &index.source, chart: &index.chart, warnings: &index.warnings };
        let report = match (asked.text("id"), asked.text("object")) {
            (Some(id), _) => {
                let (explained, result) = explain(&index.source.recording, id)?;
                IncidentReport::of_explanation(basis, &explained, &result)
            }
            (None, Some(_)) => IncidentReport::of_object(basis, moment, &asked.object("object")?)?,
            (None, None) => IncidentReport::of_range(basis, asked.range()?, &asked.filter())?,
        };
        Ok(report.render(Format::Html))
    })
}
