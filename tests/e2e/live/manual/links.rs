//! Checks the links between the manual's pages.

use std::path::Path;

use regex::Regex;

use super::repository;

/// The anchors that GitHub makes from a page's headings. "## The key" becomes `the-key`.
fn anchors(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap();
    let headings = text.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).collect()
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut pages = vec![repository().join("README.md"), repository().join("fuzz/README.md")];
    let docs = repository().join("docs").read_dir().unwrap().map(|file| file.unwrap().path());
    pages.extend(docs.filter(|path| path.extension().is_some_and(|extension| extension == "md")));

    // An address with a colon is on another site.
    let link = Regex::new(r"\]\((?<file>[^):#]*)(#(?<anchor>[^)]*))?\)").unwrap();
    let mut broken = Vec::new();
    for page in &pages {
        for found in link.captures_iter(&std::fs::read_to_string(page).unwrap()) {
            let target = if found["file"].is_empty() { page.clone() } else { page.with_file_name(&found["file"]) };
            let has_heading = |anchor: regex::Match| anchors(&target).iter().any(|known| known == anchor.as_str());
            if !target.exists() || !found.name("anchor").is_none_or(has_heading) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "these links are broken:\n{}", broken.join("\n"));
}
