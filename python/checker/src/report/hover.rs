//! What is known of the value under the cursor.

use lanekeeper_analysis::{Cause, Database, File, Link, LinkRole, Span};
use lanekeeper_base::{TextRange, TextSize};
use lanekeeper_lattice::Class;

use super::wording::{causes_of, origin_link};
use super::{blames, contracts};
use crate::contracts::{Contract, ContractKind};
use crate::flow::{Fault, marks_at};
use crate::ir::{Node, UnitKey};
use crate::source::module;
use crate::values::{Aspect, Marks};

/// A value that moves, or that is demanded.
#[derive(Clone, Debug)]
pub struct ValueFacts {
    pub span: Span,
    pub name: String,
    /// `Replay` says only that no cause is known.
    pub class: Class,
    pub demand: Option<ContractKind>,
    pub causes: Vec<Cause>,
    /// The nearest origin.
    pub origin: Option<Link>,
    /// The nearest code that cannot be seen.
    pub unknown_call: Option<Link>,
}

pub fn value_at(db: &Database, file: File, offset: TextSize) -> Option<ValueFacts> {
    let mut demands = contracts(db, file).iter().filter(|contract| contract.kind.is_demand());
    let demanded = demands.find_map(|demand| {
        let range = [Some(demand.comment), name_range(db, file, demand)]
            .into_iter()
            .flatten()
            .find(|it| it.contains_inclusive(offset))?;
        Some((demand, range))
    });
    if let Some((demand, range)) = demanded {
        let failures = blames(db, file).iter().filter(|blame| {
            blame.finding.fault == Fault::Demand(demand.kind)
                && blame.span.file == file
                && demand.statement.contains(blame.span.range.start())
        });
        let mut marks = failures.fold(Marks::default(), |all, blame| all.and(&blame.finding.marks));
        marks.extend(
            &name_range(db, file, demand)
                .and_then(|name| marks_of_name(db, file, name.start()))
                .map(|it| it.1)
                .unwrap_or_default(),
        );
        return Some(facts(db, Span { file, range }, demand.name.clone(), Some(demand.kind), &marks));
    }
    let (range, marks) = marks_of_name(db, file, offset)?;
    let facts = facts(db, Span { file, range }, file.text(db)[range].to_owned(), None, &marks);
    (facts.class == Class::Approx).then_some(facts)
}

/// What stands for a demand in its statement: the target, the function's name, or `return`.
fn name_range(db: &Database, file: File, demand: &Contract) -> Option<TextRange> {
    let text = &file.text(db)[demand.statement];
    let (start, length) = if demand.is_on_def {
        (text.find(&format!("def {}", demand.name))? + "def ".len(), demand.name.len())
    } else if text.starts_with(&demand.name) {
        (0, demand.name.len())
    } else {
        (0, text.find(|letter: char| !letter.is_alphabetic())?)
    };
    Some(TextRange::at(demand.statement.start() + TextSize::new(start as u32), TextSize::new(length as u32)))
}

/// The name or the dotted name at an offset, with the marks that it has there.
fn marks_of_name(db: &Database, file: File, offset: TextSize) -> Option<(TextRange, Marks)> {
    let nodes = module(db, file).units.iter().flat_map(|(id, placed)| {
        placed
            .ranges
            .iter()
            .enumerate()
            .skip(1)
            .map(move |(node, range)| (*id, placed.root, node as Node, *range))
    });
    // Of two nodes for one name, as in `x += 1`, the later is the target.
    let nodes = nodes.filter(|(.., range)| range.contains_inclusive(offset));
    let (id, root, node, range) =
        nodes.min_by_key(|(_, _, node, range)| (range.len(), std::cmp::Reverse(*node)))?;
    if !file.text(db)[range].chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '.')) {
        return None;
    }
    let site = UnitKey { file, id }.site(node);
    let mut marks = marks_at(db, UnitKey { file, id: root }, site);
    // What a function is given shows only when the top level calls it.
    if root != crate::ir::UnitId::MODULE {
        marks.extend(&marks_at(db, UnitKey { file, id: crate::ir::UnitId::MODULE }, site));
    }
    Some((range, marks.without(&[Aspect::Member])))
}

fn facts(db: &Database, span: Span, name: String, demand: Option<ContractKind>, marks: &Marks) -> ValueFacts {
    let nearest = |is_unseen: bool| {
        let candidates = marks.iter().filter(|mark| (mark.aspect == Aspect::Unseen) == is_unseen);
        candidates.min_by_key(|mark| mark.distance).map(|mark| origin_link(db, mark, LinkRole::Origin))
    };
    let causes = causes_of(marks);
    let class = if causes.is_empty() { Class::Replay } else { Class::Approx };
    ValueFacts { span, name, class, demand, causes, origin: nearest(false), unknown_call: nearest(true) }
}
