//! The live instances of every block, found by key.

use std::hash::BuildHasher;

use foldhash::{HashMap, fast::RandomState};

use serde::{Deserialize, Serialize};

use super::{
    rows::{EMPTY_LIST, Rows, Slot},
    table::Table,
};
use crate::form::{Form, Scope, row};

/// The instance of the script itself.
pub(super) const ROOT: Slot = 0;
const IS_ENDING: u64 = 1 << 32;

#[derive(Serialize, Deserialize)]
pub(super) struct Instances {
    pub(super) rows: Rows,
    blocks: Vec<Block>,
    pub(super) count: usize,
    pub(super) most: usize,
    #[serde(skip)]
    hasher: RandomState,
}

#[derive(Serialize, Deserialize)]
struct Block {
    /// A row that stands in for an instance that an event is about to create.
    stand_in: Slot,
    unused: Vec<Slot>,
    /// For an inner block, the list of instances with each key.
    namesakes: HashMap<u64, u64>,
    /// By parent and key.
    #[serde(skip)]
    table: Table,
}

impl Instances {
    pub(super) fn new(form: &Form) -> Self {
        let mut rows = Rows(form.scopes[0].template.clone());
        let block = |scope: &Scope| Block {
            stand_in: rows.add(&scope.template).expect("a script is far smaller"),
            unused: Vec::new(),
            namesakes: HashMap::default(),
            table: Table::default(),
        };
        let blocks = form.scopes.iter().map(block).collect();
        Self { rows, blocks, count: 0, most: 0, hasher: RandomState::default() }
    }

    #[inline]
    pub(super) fn parent(&self, slot: Slot) -> Slot {
        self.rows[(slot, row::PARENT)] as Slot
    }

    pub(super) fn is_ending(&self, slot: Slot) -> bool {
        self.rows[(slot, row::PARENT)] & IS_ENDING != 0
    }

    pub(super) fn set_ending(&mut self, slot: Slot, is_ending: bool) {
        self.rows[(slot, row::PARENT)] =
            u64::from(self.parent(slot)) | (u64::from(is_ending) * IS_ENDING);
    }

    #[inline]
    pub(super) fn hash(&self, parent: Slot, key: u64) -> u64 {
        self.hasher.hash_one((key, parent))
    }

    #[inline]
    pub(super) fn find(&self, scope: usize, parent: Slot, key: u64) -> Option<Slot> {
        let is_it = |slot| self.rows[(slot, row::KEY)] == key && self.parent(slot) == parent;
        self.table(scope).find(self.hash(parent, key), is_it)
    }

    #[inline]
    pub(super) fn table(&self, scope: usize) -> &Table {
        &self.blocks[scope].table
    }

    /// The instances of an inner block that have `key`, under any parent.
    pub(super) fn namesakes(&self, scope: usize, key: u64) -> impl Iterator<Item = Slot> {
        let list = self.blocks[scope].namesakes.get(&key).copied();
        self.rows.members(list.unwrap_or(EMPTY_LIST), row::NAMESAKES)
    }

    /// The instances of `scope` inside `parent`, the oldest first.
    pub(super) fn children(&self, scope: &Scope, parent: Slot) -> impl Iterator<Item = Slot> {
        self.rows.members(self.rows[(parent, scope.list)], row::SIBLINGS)
    }

    pub(super) fn stand_in(&mut self, scope: usize, parent: Slot, key: u64) -> Slot {
        let slot = self.blocks[scope].stand_in;
        (self.rows[(slot, row::KEY)], self.rows[(slot, row::PARENT)]) = (key, parent.into());
        slot
    }

    pub(super) fn add(
        &mut self,
        form: &Form,
        number: usize,
        parent: Slot,
        key: u64,
    ) -> Option<Slot> {
        let (scope, block, rows) = (&form.scopes[number], &mut self.blocks[number], &mut self.rows);
        let reused = block.unused.pop().inspect(|slot| rows.overwrite(*slot, &scope.template));
        let slot = reused.or_else(|| rows.add(&scope.template))?;
        (rows[(slot, row::KEY)], rows[(slot, row::PARENT)]) = (key, parent.into());
        rows[(parent, scope.list)] = rows.push(rows[(parent, scope.list)], slot, row::SIBLINGS);
        if scope.depth > 1 {
            let list = block.namesakes.entry(key).or_insert(EMPTY_LIST);
            *list = rows.push(*list, slot, row::NAMESAKES);
        }
        self.index(number, slot);
        self.count += 1;
        self.most = self.most.max(self.count);
        Some(slot)
    }

    fn index(&mut self, scope: usize, slot: Slot) {
        let hash = self.hash(self.parent(slot), self.rows[(slot, row::KEY)]);
        self.blocks[scope].table.insert(hash, slot);
    }

    pub(super) fn remove(&mut self, form: &Form, number: usize, slot: Slot) {
        let (parent, key) = (self.parent(slot), self.rows[(slot, row::KEY)]);
        let hash = self.hash(parent, key);
        self.set_ending(slot, false);
        let (scope, block, rows) = (&form.scopes[number], &mut self.blocks[number], &mut self.rows);
        block.table.remove(hash, slot);
        block.unused.push(slot);
        rows[(parent, scope.list)] = rows.remove(rows[(parent, scope.list)], slot, row::SIBLINGS);
        if let Some(list) = block.namesakes.get_mut(&key) {
            *list = rows.remove(*list, slot, row::NAMESAKES);
            if *list == EMPTY_LIST {
                block.namesakes.remove(&key);
            }
        }
        self.count -= 1;
    }

    /// Makes the tables again, which are not saved, for all inside an instance of `scope`.
    pub(super) fn reindex(&mut self, form: &Form, scope: usize, parent: Slot) {
        for child in form.scopes[scope].children.iter().copied() {
            for slot in self.children(&form.scopes[child], parent).collect::<Vec<_>>() {
                self.index(child, slot);
                self.reindex(form, child, slot);
            }
        }
    }
}
