//! Checks that the equations have exactly one solution, and finds when to compute each stream.

use std::ops::Range;

use petgraph::{algo::kosaraju_scc, graph::DiGraph};

/// `reader` reads `target[offset, _]`.
#[derive(Clone, Debug)]
pub(super) struct Edge {
    pub(super) reader: usize,
    pub(super) target: usize,
    pub(super) offset: i64,
    pub(super) span: Range<usize>,
}

/// Reads that lead from a stream back to it.
pub(super) type Cycle<'e> = Vec<&'e Edge>;

/// Why some value depends on itself.
pub(super) enum IllFormed<'e> {
    /// Its offsets add up to zero.
    Zero(Cycle<'e>),
    /// One cycle leads into the future and the other into the past, so their turns cancel out.
    Opposed([Cycle<'e>; 2]),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// Pass 0 runs as rows come. The others follow at the end of the log, in order.
    pub(super) pass: usize,
    pub(super) delay: u64,
    /// Within a step, streams of lower rank go first.
    pub(super) rank: u64,
}

pub(super) struct Schedule<'e> {
    pub(super) places: Vec<Place>,
    /// For each pass, whether it runs from the last row to the first.
    pub(super) backwards: Vec<bool>,
    pub(super) future_cycle: Option<Cycle<'e>>,
}

/// The strongly connected components of a graph, each after those that it reads.
pub(super) fn components(nodes: usize, edges: &[Edge]) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), ()>::new();
    let ids: Vec<_> = (0..nodes).map(|_| graph.add_node(())).collect();
    graph.extend_with_edges(edges.iter().map(|edge| (ids[edge.reader], ids[edge.target])));
    let indices = |ids: Vec<petgraph::graph::NodeIndex>| ids.iter().map(|id| id.index()).collect();
    kosaraju_scc(&graph).into_iter().map(indices).collect()
}

pub(super) fn schedule(streams: usize, edges: &[Edge]) -> Result<Schedule<'_>, IllFormed<'_>> {
    let mut edges_of = vec![Vec::new(); streams];
    edges.iter().for_each(|edge| edges_of[edge.reader].push(edge));
    let mut component_of = vec![usize::MAX; streams];
    let mut paths = Paths::new(streams);
    let places = vec![Place::default(); streams];
    let mut schedule = Schedule { places, backwards: vec![false], future_cycle: None };
    for (component, members) in components(streams, edges).iter().enumerate() {
        members.iter().for_each(|member| component_of[*member] = component);
        let all: Vec<&Edge> =
            members.iter().flat_map(|member| &edges_of[*member]).copied().collect();
        let inner: Vec<&Edge> =
            all.iter().copied().filter(|edge| component_of[edge.target] == component).collect();
        let waits = all.iter().any(|edge| schedule.places[edge.target].pass > 0);
        let pass = match paths.lengthen(members, if waits { &inner } else { &all }, 1) {
            Ok(()) if !waits => 0,
            Ok(()) => schedule.add_pass(false),
            Err(ahead) => {
                let ahead = unless_zero(ahead)?;
                if let Err(behind) = paths.lengthen(members, &inner, -1) {
                    return Err(IllFormed::Opposed([ahead, unless_zero(behind)?]));
                }
                schedule.future_cycle.get_or_insert(ahead);
                schedule.add_pass(true)
            }
        };
        members.iter().for_each(|member| schedule.places[*member] = paths.place(*member, pass));
    }
    Ok(schedule)
}

impl Schedule<'_> {
    fn add_pass(&mut self, backwards: bool) -> usize {
        self.backwards.push(backwards);
        self.backwards.len() - 1
    }
}

fn unless_zero(cycle: Cycle<'_>) -> Result<Cycle<'_>, IllFormed<'_>> {
    match cycle.iter().map(|edge| edge.offset).sum::<i64>() {
        0 => Err(IllFormed::Zero(cycle)),
        _ => Ok(cycle),
    }
}

/// The heaviest path from each stream, by Bellman and Ford's method.
///
/// An edge weighs `offset * scale + 1`, where no path has as many edges as `scale`. The quotient
/// of a path's weight is then the delay and the remainder a rank, and a cycle whose offsets add up
/// to zero is positive, so that it is found as well.
struct Paths<'e> {
    scale: i64,
    weights: Vec<i64>,
    first_edges: Vec<Option<&'e Edge>>,
    /// The walk that last passed each stream.
    visits: Vec<usize>,
    walks: usize,
}

impl<'e> Paths<'e> {
    fn new(streams: usize) -> Self {
        Self {
            scale: streams as i64 + 1,
            weights: vec![0; streams],
            first_edges: vec![None; streams],
            visits: vec![0; streams],
            walks: 0,
        }
    }

    fn place(&self, stream: usize, pass: usize) -> Place {
        let weight = self.weights[stream];
        Place { pass, delay: (weight / self.scale) as u64, rank: (weight % self.scale) as u64 }
    }

    /// Settles `members`, with time running in `direction`, or finds a cycle that never lets them.
    fn lengthen(
        &mut self,
        members: &[usize],
        edges: &[&'e Edge],
        direction: i64,
    ) -> Result<(), Cycle<'e>> {
        for member in members {
            (self.weights[*member], self.first_edges[*member]) = (0, None);
        }
        loop {
            let mut has_grown = false;
            for edge in edges {
                let weight = self.weights[edge.target] + direction * edge.offset * self.scale + 1;
                if weight > self.weights[edge.reader] {
                    self.weights[edge.reader] = weight;
                    self.first_edges[edge.reader] = Some(edge);
                    has_grown = true;
                }
            }
            if !has_grown {
                // Later searches for a cycle then stop at the edge of their own component.
                members.iter().for_each(|member| self.first_edges[*member] = None);
                return Ok(());
            }
            self.cycle(members).map_or(Ok(()), Err)?;
        }
    }

    /// A cycle of first edges. Any such cycle is positive.
    fn cycle(&mut self, members: &[usize]) -> Option<Cycle<'e>> {
        let earlier_walks = self.walks;
        for member in members {
            self.walks += 1;
            let mut at = *member;
            while let Some(edge) = self.first_edges[at].filter(|_| self.visits[at] <= earlier_walks)
            {
                self.visits[at] = self.walks;
                at = edge.target;
            }
            if self.visits[at] == self.walks {
                let next =
                    |edge: &&Edge| self.first_edges[edge.target].filter(|_| edge.target != at);
                let mut cycle: Cycle<'e> =
                    std::iter::successors(self.first_edges[at], next).collect();
                let first = (0..cycle.len()).min_by_key(|index| cycle[*index].reader)?;
                cycle.rotate_left(first);
                return Some(cycle);
            }
        }
        None
    }
}
