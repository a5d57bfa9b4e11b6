//! Keeps each typed view of an object once it has been parsed.

use std::any::Any;
use std::sync::OnceLock;

/// Holds at most one value of each type. It is a linked list that only grows, so a lookup takes no lock and can return
/// a plain reference. Most objects have no value in it, and few have more than two.
#[derive(Default)]
pub(super) struct ProjectionCache(OnceLock<Box<Node<dyn Any + Send + Sync>>>);

struct Node<T: ?Sized> {
    next: ProjectionCache,
    value: T,
}

impl ProjectionCache {
    /// Returns the value of type `T`, and makes it first if there is none.
    pub fn get_or_init<T: Any + Send + Sync>(&self, make: impl Fn() -> T) -> &T {
        let mut slot = &self.0;
        loop {
            let node = slot.get_or_init(|| Box::new(Node { next: ProjectionCache::default(), value: make() }));
            if let Some(value) = node.value.downcast_ref() {
                return value;
            }
            slot = &node.next.0;
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::Redactor;
    use crate::object::typed::projection;

    projection! {
        struct WithType as ("", "v1", "Secret") { r#type: String }
        struct WithImmutable as ("", "v1", "Secret") { immutable: bool }
        struct WithWrongType as ("", "v1", "Secret") { immutable: String }
    }

    #[test]
    fn each_typed_view_of_an_object_is_parsed_once_and_fails_alone() {
        let json = br#"{"apiVersion":"v1","kind":"Secret","metadata":{"name":"n"},"type":"Opaque","immutable":true}"#;
        let object = Redactor::new([0; 32]).object(json).unwrap();

        let first = object.project::<WithType>().unwrap();
        assert!(object.project::<WithWrongType>().map(|view| &view.immutable).is_err());
        let second = object.project::<WithImmutable>().unwrap();

        assert_eq!(first.r#type, "Opaque");
        assert!(second.immutable);
        assert!(std::ptr::eq(first, object.project::<WithType>().unwrap()));
        assert!(std::ptr::eq(second, object.project::<WithImmutable>().unwrap()));
    }
}
