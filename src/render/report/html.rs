//! Renders a report as one HTML file that runs no script and loads nothing.

use driftlog_engine::Time;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::IncidentReport;
use crate::render::lanes::{self, LEGEND, Range};
use crate::render::page;
use crate::render::text::{count, printable};

const STYLE: &str = include_str!("report.css");

pub(super) fn render(report: &IncidentReport) -> String {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width";
                title { (report.title) }
                style { (PreEscaped([page::html::THEME, page::html::STYLE, lanes::STYLE, STYLE].concat())) }
            }
            body.page {
                h1 { (report.title) }
                (page::html::render(&report.preface))
                (figure(report))
                (page::html::render(&report.body))
            }
        }
    };
    document.into_string() + "\n"
}

/// Draws the timeline.
fn figure(report: &IncidentReport) -> Markup {
    let range = report.range;
    html! {
        figure {
            div.ends { span { (range.from.whole_seconds()) } span { (range.to.whole_seconds()) } }
            @for lane in &report.lanes.lanes {
                div.lane.owned[lane.depth > 0] style=(format!("--depth:{}", lane.depth)) {
                    div.name { b { (lane.name) } " " small { (lane.place) } }
                    div.track {
                        @for shape in &lane.shapes {
                            div class=(shape.class) title=(shape.title) style=(position(range, shape.from, shape.to)) {}
                        }
                        @for gap in &report.gaps {
                            @let end = gap.to.unwrap_or(Time::MAX).micros();
                            @let style = position(range, gap.from.micros(), Some(end));
                            div.gap title=(printable(&gap.reason)) style=(style) {}
                        }
                    }
                }
            }
            figcaption {
                div.legend { @for (class, meaning) in LEGEND { span { i class=(class) {} (meaning) } } }
                @let drawn = report.lanes.lanes.len();
                @if report.lanes.total > drawn {
                    p { "Of " (count(report.lanes.total, "object")) ", these " (drawn) " matter most." }
                }
            }
        }
    }
}

/// Returns the CSS that places a shape within its lane.
fn position(range: Range, from: i64, to: Option<i64>) -> String {
    let start = range.from.micros() as f64;
    let length = (range.to - range.from).micros().max(1) as f64;
    let percent = |time: i64| ((time as f64 - start) / length * 100.0).clamp(0.0, 100.0);
    let width = to.map(|to| format!(";width:{:.2}%", percent(to) - percent(from))).unwrap_or_default();
    format!("left:{:.2}%{width}", percent(from))
}
