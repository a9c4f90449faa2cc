//! Measures several nominal columns of a frame in one pass over a node's rows.
//!
//! A column with few levels takes a lane for its rows that have a value, then a lane for each level, and shares a
//! vector with its neighbours. Each lane gets the information of its rows, so a column's gain is its first lane less
//! the others. No lane depends on another, so it does not matter which columns are packed together.

use std::array::from_fn;
use std::ops::{Add, Range, Sub};

use super::frame::{Frame, Sorted};
use super::lanes::{LANES, Lanes};
use super::{entropy, room, scan};
use crate::methods::vectors::dispatch;

/// The lanes that each row of a frame counts in.
#[derive(Default)]
pub struct Packing {
    /// For each vector, a mask for each row.
    masks: Vec<u16>,
    /// By column; none for a number or for many levels.
    pub places: Vec<Option<Place>>,
    /// An entry with no rank for each row, which puts the classes in order.
    pub entries: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct Place {
    vector: u32,
    first: u8,
    levels: u8,
}

impl Place {
    /// The lane of the rows that have a value.
    #[inline(always)]
    pub fn known(self) -> usize {
        usize::from(self.first) % LANES
    }

    /// The lanes of the ranks.
    #[inline(always)]
    pub fn levels(self) -> Range<usize> {
        self.known() + 1..usize::from(self.first + self.levels) + 1
    }

    /// A bit for each of those lanes.
    #[inline(always)]
    pub fn mask(self) -> u16 {
        ((1 << self.levels) - 1) << (self.first + 1)
    }
}

impl Packing {
    /// Takes each column that is nominal, or none in its place.
    pub fn new<'a>(frame: &Frame, class_shift: u32, columns: impl Iterator<Item = Option<&'a Sorted>>) -> Self {
        let (mut packing, rows, mut taken) = (Self::default(), frame.rows.len(), LANES);
        for column in columns.map(|column| column.filter(|sorted| (1..LANES).contains(&sorted.values.len()))) {
            packing.places.push(column.map(|sorted| {
                let levels = sorted.values.len();
                if taken + 1 + levels > LANES {
                    packing.masks.resize(packing.masks.len() + rows, 0);
                    taken = 0;
                }
                let (start, known) = (packing.masks.len() - rows, 1u16 << taken);
                dispatch(
                    #[inline(always)]
                    || {
                        for (mask, &rank) in packing.masks[start..].iter_mut().zip(sorted.ranks.as_flattened()) {
                            *mask |= if rank == u16::MAX { 0 } else { known | (known << 1).wrapping_shl(rank.into()) };
                        }
                    },
                );
                taken += 1 + levels;
                Place { vector: (start / rows) as u32, first: (taken - 1 - levels) as u8, levels: levels as u8 }
            }));
        }
        if !packing.masks.is_empty() {
            packing.entries.extend(frame.labels.iter().zip(0..).map(|(label, row)| label << class_shift | row));
        }
        packing
    }
}

/// A forest's whole weights, which are measured roughly, or C4.5's fractions.
pub trait Weight: Copy + Default + Add<Output = Self> + Sub<Output = Self> {
    fn add_where(self, lanes: impl Lanes, mask: u16, sums: [Self; LANES]) -> [Self; LANES];
    fn x_log_x(lanes: impl Lanes, weights: [Self; LANES]) -> [Self; LANES];
}

impl Weight for f32 {
    #[inline(always)]
    fn add_where(self, lanes: impl Lanes, mask: u16, sums: [f32; LANES]) -> [f32; LANES] {
        lanes.add(sums, lanes.select(mask, lanes.splat(self), lanes.splat(0.0)))
    }

    #[inline(always)]
    fn x_log_x(lanes: impl Lanes, weights: [f32; LANES]) -> [f32; LANES] {
        scan::x_log_x(lanes, weights)
    }
}

impl Weight for f64 {
    #[inline(always)]
    fn add_where(self, lanes: impl Lanes, mask: u16, sums: [f64; LANES]) -> [f64; LANES] {
        lanes.add_where(mask, sums, self)
    }

    #[inline(always)]
    fn x_log_x(_: impl Lanes, mut weights: [f64; LANES]) -> [f64; LANES] {
        weights.iter_mut().for_each(|weight| *weight = entropy::x_log_x(*weight));
        weights
    }
}

/// One vector's lanes at a node.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Measured<T> {
    pub weights: [T; LANES],
    /// x log x of the weights.
    pub terms: [T; LANES],
    pub information: [T; LANES],
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Cells<T>([T; LANES]);

/// The vectors that have been measured at the current node.
#[derive(Default)]
pub struct Levels<T> {
    node: u64,
    /// By vector: the node that it was last measured at, and what was found.
    nodes: Vec<u64>,
    vectors: Vec<Measured<T>>,
    /// By vector and class, for the classes of that node.
    cells: Vec<Cells<T>>,
    classes: usize,
}

impl<T: Weight> Levels<T> {
    #[inline(always)]
    pub fn enter_node(&mut self, classes: usize) {
        (self.node, self.classes) = (self.node + 1, classes);
    }

    /// `rows` gives each row with its class and weight, and `classes` those that occur, both by rising class.
    #[inline(always)]
    pub fn measure(
        &mut self,
        lanes: impl Lanes,
        (packing, place): (&Packing, Place),
        rows: impl Iterator<Item = (usize, usize, T)>,
        classes: impl Iterator<Item = usize>,
    ) -> &Measured<T> {
        let (vector, zero) = (place.vector as usize, T::default());
        let measured = &mut room(&mut self.vectors, vector, 1)[0];
        if std::mem::replace(&mut room(&mut self.nodes, vector, 1)[0], self.node) == self.node {
            return measured;
        }
        let cells = room(&mut self.cells, vector * self.classes, self.classes);
        let masks = &packing.masks[vector * packing.entries.len()..][..packing.entries.len()];
        // Each class is left with the running sums at its last row, so no branch has to find where it ends.
        let mut weights = [zero; LANES];
        for (row, class, weight) in rows {
            weights = weight.add_where(lanes, masks[row], weights);
            cells[class].0 = weights;
        }
        let (mut before, mut sums) = ([zero; LANES], [zero; LANES]);
        for class in classes {
            let running = cells[class].0;
            (cells[class].0, before) = (from_fn(|lane| running[lane] - before[lane]), running);
            let terms = T::x_log_x(lanes, cells[class].0);
            sums = from_fn(|lane| sums[lane] + terms[lane]);
        }
        let terms = T::x_log_x(lanes, weights);
        *measured = Measured { weights, terms, information: from_fn(|lane| terms[lane] - sums[lane]) };
        measured
    }

    /// The weights of a column that has been measured at this node.
    #[inline(always)]
    pub fn weights(&self, place: Place) -> [T; LANES] {
        self.vectors[place.vector as usize].weights
    }

    /// The weight of one of the node's classes in one of that column's lanes.
    #[inline(always)]
    pub fn cell(&self, place: Place, lane: usize, class: usize) -> T {
        self.cells[place.vector as usize * self.classes + class].0[lane % LANES]
    }
}
