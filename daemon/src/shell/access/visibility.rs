//! Works out whose history a user may see: that of each kind which they may list, wherever they may also get `history`.
//!
//! The cluster can only be asked about one permission at a time. So the questions go from the widest to the narrowest,
//! and single kinds are asked about only in the namespaces where the user may get `history`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use driftlog_adapters::{Catalog, Permission, User};
use driftlog_engine::{Kind, KindName, Name, Settings, Time, Visibility, WatchList};
use tokio::sync::OnceCell;
use tokio::task::JoinSet;

use super::{GROUP, Refusal, Reviewer, permission};
use crate::watch_plan;

/// A right that is taken away still shows the history for this long.
const KEEP_FOR: Duration = Duration::from_secs(30);
/// Someone who was refused and is then given the role need not wait as long.
const KEEP_REFUSAL_FOR: Duration = Duration::from_secs(5);
const MAX_KEPT_USERS: usize = 1000;
/// One user's rights may cost the API server this many reviews.
const MAX_REVIEWS: usize = 20_000;
/// Someone with rights in the whole cluster is asked about each kind in each namespace only up to this many reviews.
const MAX_REVIEWS_OF_EVERY_NAMESPACE: usize = 1000;

/// `None` stands for everything.
type Visible = Option<Arc<Visibility>>;
/// Its name, and when it was created if that is known.
type Namespace = (Name, Option<Time>);
type Answer = Arc<OnceCell<Result<Visible, Refusal>>>;

/// What each recent user may see. A page sends many requests at once, and they share one round of reviews.
#[derive(Clone, Default)]
pub struct VisibilityCache(Arc<Mutex<HashMap<User, (Instant, Answer)>>>);

impl VisibilityCache {
    pub async fn get(&self, reviewer: &Reviewer, user: &User, settings: &Settings) -> Result<Visible, Refusal> {
        let answer = self.answer_for(user);
        let outcome = answer.get_or_init(|| reviewer.visibility(user, settings)).await.clone();
        if matches!(outcome, Err(Refusal::ReviewFailed(_))) {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(user);
        }
        outcome
    }

    fn answer_for(&self, user: &User) -> Answer {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.retain(|_, (asked_at, answer)| match answer.get() {
            Some(Ok(_)) => asked_at.elapsed() < KEEP_FOR,
            Some(Err(_)) => asked_at.elapsed() < KEEP_REFUSAL_FOR,
            None => true,
        });
        if kept.len() >= MAX_KEPT_USERS && !kept.contains_key(user) {
            return Answer::default();
        }
        kept.entry(user.clone()).or_insert_with(|| (Instant::now(), Answer::default())).1.clone()
    }
}

impl Reviewer {
    async fn visibility(&self, user: &User, settings: &Settings) -> Result<Visible, Refusal> {
        let has_history_everywhere = self.review(user, &history(None)).await?.allowed;
        if has_history_everywhere && self.review(user, &permission("list", "*", "*", None)).await?.allowed {
            return Ok(None);
        }

        let mut catalog = self.connection.catalog().await?;
        catalog.kinds.retain(|_, served| served.can_be_watched);
        let mut visibility = Visibility::default();
        if has_history_everywhere {
            let all = catalog.kinds.iter().map(|(kind, it)| (kind.clone(), list(kind, &it.plural, None)));
            visibility.everywhere.extend(self.allowed_of(user, all.collect()).await?);
            visibility.covers_the_recording = covers_the_recording(&visibility, &catalog, settings);
        }
        if !visibility.covers_the_recording {
            catalog.kinds.retain(|kind, served| served.is_namespaced && !visibility.everywhere.contains(kind));
            let all = self.namespaces(settings).await?;
            let namespaces = if has_history_everywhere {
                self.namespaces_of_cluster_viewer(user, all, catalog.kinds.len()).await?
            } else {
                self.namespaces_where(user, all, history).await?
            };
            self.add_namespaces(user, &mut visibility, namespaces, &catalog).await?;
        }

        if visibility.everywhere.is_empty() && visibility.namespaces.is_empty() {
            return Err(Refusal::Forbidden(format!(
                "{} may see no history: that needs `get` on `history` of the API group `{GROUP}`, which the viewer role \
                 grants, and `list` on some kind in the same namespace",
                user.name
            )));
        }
        Ok(Some(Arc::new(visibility)))
    }

    /// A daemon that is confined to some namespaces may not list them, and does not learn when they were created.
    async fn namespaces(&self, settings: &Settings) -> Result<Vec<Namespace>, Refusal> {
        let configured = || settings.namespaces.iter().map(|name| (name.into(), None)).collect();
        let mut all = self.connection.namespaces().await?.unwrap_or_else(configured);
        all.retain(|(name, _)| settings.namespaces.is_empty() || settings.namespaces.iter().any(|it| it == name));
        Ok(all)
    }

    async fn namespaces_where(
        &self,
        user: &User,
        namespaces: Vec<Namespace>,
        right_in: fn(Option<&str>) -> Permission,
    ) -> Result<Vec<Namespace>, Refusal> {
        self.allowed_of(user, namespaces.into_iter().map(|it| (it.clone(), right_in(Some(&it.0)))).collect()).await
    }

    /// Where to look for rights beyond those in the whole cluster. In a large cluster that is only where the user
    /// works, as `edit` and `admin` let them. Looking in fewer places can only hide more.
    async fn namespaces_of_cluster_viewer(
        &self,
        user: &User,
        all: Vec<Namespace>,
        kinds: usize,
    ) -> Result<Vec<Namespace>, Refusal> {
        if all.len() * kinds <= MAX_REVIEWS_OF_EVERY_NAMESPACE {
            return Ok(all);
        }
        let own =
            self.namespaces_where(user, all, |namespace| permission("create", "", "configmaps", namespace)).await?;
        Ok(if own.len() * (kinds + 1) <= MAX_REVIEWS { own } else { Vec::new() })
    }

    /// Asks about each kind of the catalog in each of the namespaces.
    async fn add_namespaces(
        &self,
        user: &User,
        visibility: &mut Visibility,
        namespaces: Vec<Namespace>,
        catalog: &Catalog,
    ) -> Result<(), Refusal> {
        check_count(namespaces.len() * catalog.kinds.len())?;

        let mut questions = Vec::new();
        for (name, created_at) in namespaces {
            let mut own_object = permission("get", "", "namespaces", Some(&name));
            own_object.name = Some(name.to_string());
            let lists =
                catalog.kinds.iter().map(|(kind, served)| (kind.clone(), list(kind, &served.plural, Some(&name))));
            let all = lists.chain([(Kind::fixed("", "Namespace"), own_object)]);
            questions.extend(all.map(|(kind, asked)| ((name.clone(), created_at, kind), asked)));
        }
        for (name, created_at, kind) in self.allowed_of(user, questions).await? {
            let namespace = visibility.namespaces.entry(name).or_default();
            namespace.created_at = created_at;
            namespace.kinds.insert(kind);
        }
        Ok(())
    }

    /// The items whose permission the user has. If one review fails, all fail, so nothing is hidden by accident.
    async fn allowed_of<T: Send + 'static>(
        &self,
        user: &User,
        questions: Vec<(T, Permission)>,
    ) -> Result<Vec<T>, Refusal> {
        check_count(questions.len())?;
        let user = Arc::new(user.clone());
        let mut reviews = JoinSet::new();
        for (item, permission) in questions {
            let reviewer = self.clone();
            let user = user.clone();
            reviews.spawn(async move {
                let _slot = reviewer.access_slots.acquire().await;
                Ok::<_, Refusal>(reviewer.review(&user, &permission).await?.allowed.then_some(item))
            });
        }
        let mut allowed = Vec::new();
        while let Some(outcome) = reviews.join_next().await {
            allowed.extend(outcome.map_err(|error| Refusal::ReviewFailed(error.to_string()))??);
        }
        Ok(allowed)
    }
}

fn check_count(reviews: usize) -> Result<(), Refusal> {
    if reviews <= MAX_REVIEWS {
        return Ok(());
    }
    Err(Refusal::NotPossible(format!(
        "finding out what you may see would take {reviews} access reviews, and the limit is {MAX_REVIEWS}; have the \
         viewer role bound only in your own namespaces, or get the right to list all that is recorded"
    )))
}

fn history(namespace: Option<&str>) -> Permission {
    permission("get", GROUP, "history", namespace)
}

fn list(kind: &Kind, plural: &str, namespace: Option<&str>) -> Permission {
    permission("list", &kind.group, plural, namespace)
}

/// Whether the user may list, in the whole cluster, every served kind that the settings ask for.
fn covers_the_recording(visibility: &Visibility, catalog: &Catalog, settings: &Settings) -> bool {
    let plan = watch_plan(settings);
    let list = WatchList::new(&settings.watch);
    let names = Vec::from_iter(list.names().iter().chain(&plan.optional_names).map(|name| KindName::new(name)));
    let is_recorded = |kind: &Kind, plural: &str| {
        list.matches(kind, plural)
            || names.iter().any(|name| name.fits(kind))
            || plan.needs.iter().any(|need| need.kind == *kind)
    };
    let mut recorded = catalog.kinds.iter().filter(|(kind, served)| is_recorded(kind, &served.plural));
    recorded.all(|(kind, _)| visibility.everywhere.contains(kind))
}
