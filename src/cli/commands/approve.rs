//! `approve`: allows a corrective command that waits for approval to be sent.

use anyhow::Result;

use crate::cli::global_args::GlobalArgs;
use crate::cli::review::{Answer, ReviewArgs};
use crate::render::terminal::Screen;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    review: ReviewArgs,
}

impl Args {
    pub fn run(self, global: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        self.review.review(Answer::Approve, global, screen)
    }
}
