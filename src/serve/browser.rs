//! Opens the timeline in the user's browser.

use std::path::Path;

use anyhow::Result;
use maud::html;

use crate::export::private_file;
use crate::render::terminal::warn;

/// The address holds the token, and other users can read a process's arguments. So the browser is given a private file
/// in `folder`, which leads on to the address.
pub fn open(url: &str, folder: &Path) -> Result<()> {
    let file = folder.join("open.html");
    let page = html! {
        meta http-equiv="refresh" content={ "0; url=" (url) };
        a href=(url) { "Open the timeline" }
    };
    private_file::write(&file, &page.into_string())?;
    // The program that opens it may not return until the browser is closed.
    std::thread::spawn(move || {
        if let Err(error) = open::that(file) {
            warn(format_args!("cannot start a browser, so open the address yourself: {error}"));
        }
    });
    Ok(())
}
