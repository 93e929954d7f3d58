//! Does a piece of asynchronous work once for each name, however many ask for it at a time.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use async_lock::OnceCell;

pub(crate) struct OncePerName<T>(RefCell<BTreeMap<String, Rc<OnceCell<T>>>>);

impl<T> Default for OncePerName<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: Clone> OncePerName<T> {
    pub(crate) async fn get_or_init(&self, name: &str, work: impl Future<Output = T>) -> T {
        if let Some(result) = self.get(name) {
            return result;
        }
        let cell = self
            .0
            .borrow_mut()
            .entry(name.to_owned())
            .or_default()
            .clone();
        cell.get_or_init(|| work).await.clone()
    }

    /// Returns the result for a name, if its work has finished.
    pub(crate) fn get(&self, name: &str) -> Option<T> {
        self.0.borrow().get(name)?.get().cloned()
    }

    pub(crate) fn finished(&self) -> Vec<T> {
        self.0
            .borrow()
            .values()
            .filter_map(|cell| cell.get().cloned())
            .collect()
    }
}
