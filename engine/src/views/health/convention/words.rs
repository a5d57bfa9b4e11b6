//! Reads the names that operators give to their phases, reasons and conditions.
//!
//! Each operator makes up its own, such as `UpdateFailed`, `HEALTH_WARN` or `Waiting for pods`, but from few words.

/// These mean a failure wherever they stand, even in the type of a condition or in a message.
const FAILURE: &str = "fail failed failing failure failures error errors errored err degraded unhealthy invalid \
    rejected unreachable unavailable stalled stuck broken crashed crashing fatal faulted misconfigured unschedulable \
    corrupt corrupted unrecoverable conflicted";
/// These mean a failure in a phase or a reason. A condition such as `Warning=True` is common on healthy objects.
const TROUBLE: &str = "warn warning denied forbidden unauthorized refused blocked backoff crash critical lost timeout \
    timed exceeded aborted conflict expired unable cannot exception fault faulty red yellow offline disconnected \
    inconclusive noncompliant insufficient missing notfound unsupported incompatible mismatch bad dead oomkilled";
const PAUSE: &str = "paused suspended hibernated hibernating stopped halted disabled approval ignored unmanaged";
/// These name work that is done once, after an object is created.
const FIRST_STEPS: &str = "pending creating provisioning initializing initialising installing bootstrapping";
const PROGRESS: &str = "progress progressing inprogress init updating upgrading reconciling waiting awaiting starting \
    restarting deploying scaling deleting terminating stopping processing issuing syncing applying configuring \
    migrating restoring rolling building preparing queued scheduling resizing replacing draining importing cloning \
    unpacking promoting finalizing finalising dependency";
/// A condition whose type ends in one of these is true of an object that works.
const WORKING: &str = "ready available healthy succeeded successful success established accepted admitted programmed \
    synced deployed installed valid reconciled";
const GOOD: &str = "running active completed complete bound ok green provisioned created exists operational online \
    applied done finished initialized connected compliant approved stable";
/// With one of these negated, as in `NotConfigured`, a name is about a feature that is not in use.
const USE: &str = "required requested configured enabled applicable needed supported managed used defined started yet";
const NEGATION: &str = "no not non without never";

/// What a name says about an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tone {
    Failure,
    Pause,
    Progress,
    /// A negation with no word of failure, such as `NotReady`.
    NotGood,
    Good,
}

/// The words of a name in lower case. They are separated by punctuation or by camelCase.
pub(in crate::views::health) struct Words(Vec<String>);

impl Words {
    pub fn of(name: &str) -> Words {
        let letters = name.as_bytes();
        let is_lowercase = |at: usize| letters.get(at).is_some_and(u8::is_ascii_lowercase);
        let mut words: Vec<String> = Vec::new();
        for (at, letter) in letters.iter().enumerate().filter(|(_, letter)| letter.is_ascii_alphabetic()) {
            let follows_letter = at > 0 && letters[at - 1].is_ascii_alphabetic();
            // In `TLSError`, the capital that a small letter follows begins a word.
            let begins_word =
                !follows_letter || letter.is_ascii_uppercase() && (is_lowercase(at - 1) || is_lowercase(at + 1));
            let letter = char::from(letter.to_ascii_lowercase());
            match words.last_mut() {
                Some(word) if !begins_word => word.push(letter),
                _ => words.push(letter.into()),
            }
        }
        Words(words)
    }

    /// Whether one of the words in `list` is here with no negation before it. `NoErrors` does not have `errors`.
    pub fn has(&self, list: &str) -> bool {
        self.positions(list).any(|at| !self.is_negated(at))
    }

    pub fn has_negated(&self, list: &str) -> bool {
        self.positions(list).any(|at| self.is_negated(at))
    }

    pub fn starts_with(&self, list: &str) -> bool {
        self.0.first().is_some_and(|word| is_in(list, word))
    }

    pub fn ends_with(&self, list: &str) -> bool {
        self.0.last().is_some_and(|word| is_in(list, word))
    }

    /// Whether the whole name, in lower case and without punctuation, is in `list`.
    pub fn is(&self, list: &str) -> bool {
        is_in(list, &self.0.concat())
    }

    pub fn says_failure(&self) -> bool {
        self.has(FAILURE)
    }

    pub fn says_first_step(&self) -> bool {
        self.is(FIRST_STEPS)
    }

    /// Whether this is the type of a condition such as `DatabaseReady` or `ResourcesUpToDate`.
    pub fn names_a_working_part(&self) -> bool {
        self.ends_with(WORKING) || self.0.concat().ends_with("uptodate")
    }

    /// Whether this is the type of a condition such as `Reconciling` or `RolloutInProgress`.
    pub fn names_an_activity(&self) -> bool {
        self.ends_with(PROGRESS) || self.ends_with(FIRST_STEPS) || self.starts_with("rolling")
    }

    /// Whether the name says that a feature is off, as `Disabled` and `NotRequired` do.
    pub fn says_unused(&self) -> bool {
        self.has(PAUSE) || self.has_negated(USE)
    }

    pub fn is_negation(&self) -> bool {
        self.positions(NEGATION).next().is_some()
    }

    pub(super) fn tone(&self) -> Option<Tone> {
        let is_good = self.has(WORKING) || self.has(GOOD) || self.is("uptodate");
        // `ReadyWithWarnings` is ready, but `CompletedWithErrors` has failed.
        let is_only_warned = is_good && self.ends_with("warning");
        let is_trouble = self.has(TROUBLE) || self.has_negated("found quorum") || self.is("down");
        let is_complaint =
            self.positions("not").any(|at| self.0.get(at + 1).is_some_and(|next| !is_benign_to_lack(next)));
        if self.says_failure() || is_trouble && !is_only_warned {
            Some(Tone::Failure)
        } else if self.has(PAUSE) {
            Some(Tone::Pause)
        } else if self.has(PROGRESS) || self.has(FIRST_STEPS) {
            Some(Tone::Progress)
        } else if self.has_negated(WORKING) || self.has_negated(GOOD) || is_complaint {
            Some(Tone::NotGood)
        } else {
            is_good.then_some(Tone::Good)
        }
    }

    fn positions<'a>(&'a self, list: &'a str) -> impl Iterator<Item = usize> + 'a {
        (0..self.0.len()).filter(move |at| is_in(list, &self.0[*at]))
    }

    fn is_negated(&self, at: usize) -> bool {
        at > 0 && is_in(NEGATION, &self.0[at - 1])
    }
}

/// `NotPaused` and `NotRequired` are no complaints, unlike `NotAllowed`.
fn is_benign_to_lack(word: &str) -> bool {
    [FAILURE, TROUBLE, PAUSE, PROGRESS, FIRST_STEPS, USE].iter().any(|list| is_in(list, word))
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_the_tone_of_its_worst_word() {
        for (name, expected) in [
            ("UpdateFailed", Some(Tone::Failure)),
            ("TLSError", Some(Tone::Failure)),
            ("HEALTH_WARN", Some(Tone::Failure)),
            ("CompletedWithErrors", Some(Tone::Failure)),
            ("SecretNotFound", Some(Tone::Failure)),
            ("RequiresApproval", Some(Tone::Pause)),
            ("Waiting for the pods to be ready", Some(Tone::Progress)),
            ("NotReady", Some(Tone::NotGood)),
            ("Cluster in healthy state", Some(Tone::Good)),
            ("ReadyWithWarning", Some(Tone::Good)),
            ("NoErrors", None),
            ("NotRequired", None),
            ("NotDeleting", None),
            ("The credentials are not set", Some(Tone::NotGood)),
            ("Failover", None),
            ("größe", None),
        ] {
            assert_eq!(Words::of(name).tone(), expected, "{name}");
        }
    }
}
