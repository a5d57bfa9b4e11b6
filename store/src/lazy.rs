//! A stored version whose bytes are rebuilt only when something reads them. Most queries read very few.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use driftlog_engine::{LazyJson, Object};

use crate::delta;

#[derive(Clone)]
pub(crate) enum Base {
    Empty,
    Lazy(Arc<Lazy>),
    Whole(Arc<Object>),
}

pub(crate) struct Lazy {
    length: usize,
    whole: OnceLock<Box<[u8]>>,
    /// Let go once the bytes are there, so that a reader of every version holds no chain.
    recipe: Mutex<Option<(Base, Arc<[u8]>)>>,
}

impl Base {
    fn size(&self) -> usize {
        match self {
            Base::Empty => 0,
            Base::Lazy(lazy) => lazy.length,
            Base::Whole(object) => object.size(),
        }
    }

    fn bytes(&self) -> &[u8] {
        match self {
            Base::Empty => &[],
            Base::Lazy(lazy) => lazy.bytes(),
            Base::Whole(object) => object.json(),
        }
    }
}

impl Lazy {
    /// `None` if the delta does not fit the base.
    pub fn new(base: Base, delta: &[u8]) -> Option<Arc<Lazy>> {
        let length = delta::length(base.size(), delta)?;
        Some(Arc::new(Lazy { length, whole: OnceLock::new(), recipe: Mutex::new(Some((base, delta.into()))) }))
    }

    fn recipe(&self) -> MutexGuard<'_, Option<(Base, Arc<[u8]>)>> {
        self.recipe.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Goes back to the nearest version that has its bytes, and forward again from there.
    fn rebuild(&self) -> Box<[u8]> {
        let Some((own_base, own_delta)) = self.recipe().take() else { return Box::default() };
        let (mut base, mut steps) = (own_base.clone(), Vec::new());
        while let Base::Lazy(lazy) = &base {
            let Some((earlier, delta)) = lazy.recipe().clone().filter(|_| lazy.whole.get().is_none()) else { break };
            steps.push((lazy.clone(), delta));
            base = earlier;
        }
        let (mut current, mut next, mut has_stepped) = (Vec::new(), Vec::new(), false);
        while let Some((lazy, delta)) = steps.pop() {
            delta::apply_into(if has_stepped { &current } else { base.bytes() }, &delta, &mut next);
            std::mem::swap(&mut current, &mut next);
            has_stepped = true;
            // Beyond this walk and the next version, another object or a live one rests on it: keep it for that one.
            if Arc::strong_count(&lazy) > 2 && lazy.whole.set(current[..].into()).is_ok() {
                *lazy.recipe() = None;
            }
        }
        let mut whole = Vec::with_capacity(self.length);
        delta::apply_into(if has_stepped { &current } else { base.bytes() }, &own_delta, &mut whole);
        whole.into()
    }
}

impl LazyJson for Lazy {
    fn size(&self) -> usize {
        self.length
    }

    fn bytes(&self) -> &[u8] {
        self.whole.get_or_init(|| self.rebuild())
    }
}

impl Drop for Lazy {
    /// Without recursion, since a chain can be thousands long.
    fn drop(&mut self) {
        let mut recipe = self.recipe().take();
        while let Some((Base::Lazy(earlier), _)) = recipe {
            recipe = Arc::into_inner(earlier).and_then(|earlier| earlier.recipe().take());
        }
    }
}
