//! driftlog as its users meet it: through the binary.

#![cfg(test)]

/// Makes two tests of each function that takes a browser: one in Chromium, and one in Firefox.
macro_rules! in_each_browser {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use driftlog_tests::{Browser, BrowserKind};

            #[test]
            fn chromium() {
                Browser::start(BrowserKind::Chromium).iter().for_each(super::$test);
            }

            #[test]
            fn firefox() {
                Browser::start(BrowserKind::Firefox).iter().for_each(super::$test);
            }
        }
    )*};
}

mod live;
mod offline;
