//! Gathers the reads, or the diffs, that many resources ask for at the same moment into one call.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use async_lock::OnceCell;

use crate::protocol::io::Io;

/// This bounds the memory and the time that one call takes inside a driver.
const MOST_ITEMS: usize = 256;

pub(super) struct Batcher<Item, Answer> {
    /// The latest batch for each type.
    latest: RefCell<HashMap<String, Rc<Batch<Item, Answer>>>>,
}

struct Batch<Item, Answer> {
    /// This is `None` once the batch has been sent, so that nothing more can join it.
    items: RefCell<Option<Vec<Item>>>,
    /// Each member takes its own answer out.
    answers: OnceCell<RefCell<Vec<Option<Answer>>>>,
}

impl<Item, Answer> Default for Batcher<Item, Answer> {
    fn default() -> Self {
        Self {
            latest: RefCell::default(),
        }
    }
}

impl<Item, Answer> Batcher<Item, Answer> {
    /// Adds an item to a batch, and waits for its answer. The first member of the batch sends it.
    ///
    /// `None` means that the caller must send the item by itself: it was alone, or the batch
    /// failed.
    pub(super) async fn join(
        &self,
        io: &Io,
        type_name: &str,
        item: Item,
        send: impl AsyncFnOnce(Vec<Item>) -> Option<Vec<Answer>>,
    ) -> Option<Answer> {
        let (batch, position) = self.add(type_name, item);
        let fetch_answers = async || {
            io.wait_until_idle().await;
            let items = batch.items.take().unwrap_or_default();
            let count = items.len();
            let mut answers = Vec::new();
            if count > 1
                && let Some(received) = send(items).await
                && received.len() == count
            {
                answers.extend(received.into_iter().map(Some));
            }
            RefCell::new(answers)
        };
        let answers = batch.answers.get_or_init(fetch_answers).await;
        answers.borrow_mut().get_mut(position)?.take()
    }

    fn add(&self, type_name: &str, item: Item) -> (Rc<Batch<Item, Answer>>, usize) {
        let mut latest = self.latest.borrow_mut();
        if let Some(batch) = latest.get(type_name)
            && let Some(items) = batch.items.borrow_mut().as_mut()
            && items.len() < MOST_ITEMS
        {
            items.push(item);
            return (batch.clone(), items.len() - 1);
        }
        let batch = Rc::new(Batch {
            items: RefCell::new(Some(vec![item])),
            answers: OnceCell::new(),
        });
        latest.insert(type_name.to_owned(), batch.clone());
        (batch, 0)
    }
}
