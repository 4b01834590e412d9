use lanekeeper_lattice::Poll;
use lanekeeper_plan::planner::colouring::{Capacity, Conflicts, Invalid, Use, validate};

#[test]
fn a_random_graph_takes_at_most_one_colour_more_than_its_degree() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let count = rng.usize(1..40);
        let density = rng.f64();
        let pairs = (0..count).flat_map(|a| (0..a).map(move |b| [a, b]));
        let edges: Vec<_> = pairs.filter(|_| rng.f64() < density).collect();
        let edges_of = |vertex| edges.iter().copied().filter(move |edge| edge.contains(&vertex));
        let mut conflicts = Conflicts::default();
        for vertex in 0..count {
            conflicts.add(vertex, edges_of(vertex).map(|edge| (edge, Use::Exclusive)));
        }

        let colours = conflicts.colour(&mut (), Poll::NEVER);
        assert!(edges.iter().all(|&[a, b]| colours[a] != colours[b]));
        assert!((0..count).all(|vertex| colours[vertex] as usize <= edges_of(vertex).count()));
        assert_eq!(validate(&conflicts, &colours, |_| true), Ok(()));
    }
}

#[test]
fn sharing_is_no_conflict_until_someone_needs_the_reason_alone() {
    let mut conflicts = Conflicts::default();
    for how in [Use::Shared, Use::Shared, Use::Exclusive, Use::Shared, Use::Exclusive] {
        conflicts.add((), [("x", how)]);
    }
    assert_eq!(conflicts.colour(&mut (), Poll::NEVER), [0, 0, 1, 0, 2]);
    assert_eq!(
        validate(&conflicts, &[0, 0, 1, 1, 2], |_| true),
        Err(Invalid::Clash { items: [2, 3], reason: "x" })
    );
}

#[test]
fn three_allocations_of_4_do_not_share_a_budget_of_10() {
    let mut conflicts = Conflicts::<u64, ()>::default();
    for bytes in [4, 4, 4, 2] {
        conflicts.add(bytes, []);
    }
    let fits = |group: &[&u64]| group.iter().copied().sum::<u64>() <= 10;
    let colours = conflicts.colour(&mut Capacity::new(10, |bytes: &u64| *bytes), Poll::NEVER);
    assert_eq!((validate(&conflicts, &colours, fits), colours), (Ok(()), vec![0, 0, 1, 0]));
    assert_eq!(validate(&conflicts, &[0, 0, 0, 1], fits), Err(Invalid::Joint { colour: 0 }));
}

#[test]
fn a_large_clique_lists_no_edges() {
    let mut conflicts = Conflicts::default();
    for _ in 0..200_000 {
        conflicts.add((), [((), Use::Exclusive)]);
    }
    assert!(conflicts.colour(&mut (), Poll::NEVER).into_iter().eq(0..200_000));
}
