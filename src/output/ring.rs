//! The latest output, in memory. It starts empty and doubles, since most jobs write little.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;

use ringbuf::LocalRb;
use ringbuf::storage::Heap;
use ringbuf::traits::Observer;

use super::{Stamp, Storage};
use crate::units::Timestamp;

/// Granted even when the total is spent, so that output always has a way through.
const SMALLEST: usize = 1 << 10;
/// Bounds the stamps of a job that writes a byte at a time.
const MOST_STAMPS: usize = 4096;

pub struct Ring<'a> {
    storage: &'a Storage,
    /// In a cell because even looking at the bytes takes an exclusive borrow.
    bytes: Option<RefCell<LocalRb<Heap<u8>>>>,
    /// The first one covers the ring's start.
    stamps: VecDeque<Stamp>,
    end: u64,
}

impl<'a> Ring<'a> {
    pub fn new(storage: &'a Storage, end: u64) -> Self {
        Self { storage, bytes: None, stamps: VecDeque::new(), end }
    }

    pub fn start(&self) -> u64 {
        self.end - self.len() as u64
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    fn len(&self) -> usize {
        self.bytes.as_ref().map_or(0, |bytes| bytes.borrow().occupied_len())
    }

    fn capacity(&self) -> usize {
        self.bytes.as_ref().map_or(0, |bytes| bytes.borrow().capacity().get())
    }

    /// Grows to take `more` bytes, as far as the limits allow, and returns the capacity.
    pub fn room_for(&mut self, more: usize) -> usize {
        let limits = self.storage.limits.get();
        let others = self.storage.ring_bytes.get() - self.capacity() as u64;
        let most = limits.ring_per_job.0.min(limits.ring_total.0.saturating_sub(others));
        let wanted =
            ((self.len() + more).next_power_of_two() as u64).min(most).max(SMALLEST as u64);
        if wanted > self.capacity() as u64 {
            let mut grown = LocalRb::<Heap<u8>>::new(wanted as usize);
            if let Some((older, newer)) =
                self.bytes.as_mut().map(|bytes| bytes.get_mut().as_slices())
            {
                grown.push_slice(older);
                grown.push_slice(newer);
            }
            self.bytes = Some(RefCell::new(grown));
            self.storage.ring_bytes.set(others + wanted);
        }
        self.capacity()
    }

    pub fn push(&mut self, stamp: Stamp, bytes: &[u8]) {
        self.room_for(bytes.len());
        let Some(ring) = self.bytes.as_mut().map(RefCell::get_mut).filter(|_| !bytes.is_empty())
        else {
            return;
        };
        ring.push_slice_overwrite(bytes);
        self.end += bytes.len() as u64;
        if !self.stamps.back().is_some_and(|last| last.says_the_same_as(stamp)) {
            self.stamps.push_back(stamp);
        }
        if self.stamps.len() > MOST_STAMPS {
            let keep = (self.end - self.stamps[1].offset) as usize;
            ring.skip(ring.occupied_len().saturating_sub(keep));
        }
        while self.stamps.get(1).is_some_and(|second| second.offset <= self.start()) {
            self.stamps.pop_front();
        }
    }

    /// Empties and frees the ring, and lets `length` bytes pass it by.
    pub fn skip(&mut self, length: u64) {
        self.storage.ring_bytes.update(|total| total - self.capacity() as u64);
        (self.bytes, self.stamps) = (None, VecDeque::new());
        self.end += length;
    }

    /// `range` must lie within the ring.
    pub fn bytes(&self, range: Range<u64>) -> Vec<u8> {
        let [from, to] = [range.start, range.end].map(|offset| (offset - self.start()) as usize);
        let Some(mut bytes) = self.bytes.as_ref().map(RefCell::borrow_mut) else {
            return Vec::new();
        };
        let (older, newer) = bytes.as_slices();
        let in_older = from.min(older.len())..to.min(older.len());
        let in_newer = from.saturating_sub(older.len())..to.saturating_sub(older.len());
        [&older[in_older], &newer[in_newer]].concat()
    }

    pub fn stamps(&self, range: Range<u64>) -> Vec<Stamp> {
        let first =
            self.stamps.partition_point(|stamp| stamp.offset <= range.start).saturating_sub(1);
        self.stamps.range(first..).take_while(|stamp| stamp.offset < range.end).copied().collect()
    }

    pub fn offset_since(&self, time: Timestamp) -> Option<u64> {
        self.stamps.iter().find(|stamp| stamp.at >= time).map(|stamp| stamp.offset)
    }
}

impl Drop for Ring<'_> {
    fn drop(&mut self) {
        self.skip(0);
    }
}
