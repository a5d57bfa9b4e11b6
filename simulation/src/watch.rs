//! Lists and watches, which run late, break, and find their position expired.

use driftlog_engine::{Bookmark, Input, Kind, Ledger, Notice, Scope, Settings, Sight, Span, Time, needs};
use fastrand::Rng;

use crate::check::Checked;
use crate::random::RngExt;
use crate::world::World;

pub struct Watch {
    scope: Scope,
    is_up: bool,
    /// The version up to which all was delivered.
    position: Option<usize>,
    /// When it next connects or delivers.
    pub due: Option<Time>,
}

pub fn all(settings: &Settings, ledger: &Ledger, now: Time, rng: &mut Rng) -> Vec<Watch> {
    let mut scopes: Vec<Scope> = needs(settings).map(|need| need.scope()).collect();
    scopes.push(Scope::new(Kind::of("v1", "Pod"), None));
    scopes.sort();
    scopes.dedup();
    let watch = |scope| Watch {
        position: ledger.coverage_of(&scope).and_then(|coverage| coverage.cursor.parse().ok()),
        scope,
        is_up: false,
        due: Some(now + rng.millis(1..40)),
    };
    scopes.into_iter().map(watch).collect()
}

impl World {
    pub fn schedule_deliveries(&mut self) {
        let watches = self.session.iter_mut().flat_map(|session| &mut session.watches);
        for watch in watches.filter(|watch| watch.due.is_none()) {
            let news = &self.server.revisions()[watch.position.unwrap_or(0)..];
            if news.iter().any(|revision| watch.scope.contains(revision.key())) {
                let is_late = self.climate.bad_watches && self.rng.one_in(4);
                if is_late {
                    self.tally.count("watch: late");
                }
                watch.due = Some(self.now + self.rng.millis(1..if is_late { 150_000 } else { 100 }));
            }
        }
    }

    pub fn deliver(&mut self, index: usize) -> Checked {
        let Some(watch) = self.session.as_mut().map(|session| &mut session.watches[index]) else { return Ok(()) };
        let (scope, version) = (watch.scope.clone(), self.server.version());
        let was_up = std::mem::replace(&mut watch.is_up, true);
        watch.due = None;
        let Some(from) = watch.position.filter(|from| was_up || *from >= self.compacted) else {
            if watch.position.replace(version).is_some() {
                self.note("watch: expired");
            }
            return self.list(scope);
        };
        // A watch does not say when it has caught up.
        let is_partial = self.climate.bad_watches && self.rng.one_in(3);
        let to = if is_partial { self.rng.u32(from as u32..=version as u32) as usize } else { version };
        watch.position = Some(to);
        let mut inputs: Vec<Input> = Vec::new();
        if !was_up {
            self.tally.count("watch: resumed");
            inputs.push(Notice::Sight { scope: scope.clone(), sight: Sight::Resumed }.into());
        }
        let news = self.server.revisions()[from..to].iter().filter(|revision| scope.contains(revision.key()));
        inputs.extend(news.map(|revision| revision.event.clone().into()));
        if self.rng.one_in(6) {
            inputs.push(Notice::Bookmark(Bookmark::new(scope, "v1", &to.to_string(), false)).into());
        }
        self.receive(inputs);
        Ok(())
    }

    fn list(&mut self, scope: Scope) -> Checked {
        self.flush()?;
        let Some(session) = &self.session else { return Ok(()) };
        let events = session.recorder.state().differences(&scope, self.server.objects_in(&scope));
        let sight = Sight::Listed { api_version: "v1".into(), version: self.server.version().to_string().into() };
        self.receive(events.into_iter().map(Input::from).chain([Notice::Sight { scope, sight }.into()]));
        Ok(())
    }

    pub fn drop_a_watch(&mut self) {
        let Some(session) = &mut self.session else { return };
        let index = self.rng.u32(..session.watches.len() as u32) as usize;
        let watch = &mut session.watches[index];
        (watch.is_up, watch.due) = (false, Some(self.now + Span::seconds(self.rng.i64(1..170))));
        let (scope, sight) = (watch.scope.clone(), Sight::Lost { message: "connection reset".into() });
        self.note("watch: dropped");
        self.receive([Notice::Sight { scope, sight }.into()]);
    }
}
