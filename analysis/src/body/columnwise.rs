//! Reads which of `where:`, `key:`, `groups:` and `axis:` a call has, and refuses those that do not go together.

use lanekeeper_lattice::columnwise::{Columnwise, ColumnwiseCall, Grouping};
use lanekeeper_syntax::TextRange;

use super::Problem;
use super::arguments::{MatchedArguments, number};
use crate::catalogue::{AXIS_LABEL, GROUPS_LABEL, KEY_LABEL, MASK_LABEL, Takes};
use crate::code::Code;

/// Describes a call of `function`. `callee` is the range of the builtin's name in it.
pub(super) fn describe_call(
    function: Columnwise,
    arguments: &MatchedArguments,
    callee: TextRange,
) -> Result<ColumnwiseCall, Problem> {
    let keyed = arguments.is_keyed();
    let grouping = match (keyed, arguments.named(GROUPS_LABEL).is_some()) {
        (false, false) => Grouping::None,
        (true, false) => Grouping::Key,
        (true, true) => Grouping::KeyAndGroups,
        (false, true) => {
            let message = "`groups:` is the number of groups of a key, so it needs `key:`.";
            return Err(arguments.problem_at(GROUPS_LABEL, message));
        }
    };
    let along_rows = arguments.named(AXIS_LABEL).and_then(number) == Some(1.0);
    if along_rows && keyed {
        let message = "`axis: 1` does not go with `key:`, which groups rows. To group columns, `transpose` the \
                       matrix first.";
        return Err(arguments.problem_at(AXIS_LABEL, message));
    }

    let written = arguments.order().or(function.fixed_kernel(keyed));
    let mut call =
        ColumnwiseCall { function, data: 0, settings: 0, masked: false, grouping, along_rows, written };
    for (parameter, _) in arguments.given() {
        let is_operand = matches!(parameter.takes, Takes::Value | Takes::Size);
        if parameter.name == MASK_LABEL || (function == Columnwise::Count && !parameter.labelled) {
            call.masked = true;
        } else if !parameter.labelled {
            call.data += 1;
        } else if is_operand && ![KEY_LABEL, GROUPS_LABEL].contains(&parameter.name) {
            call.settings += 1;
        }
    }
    if function == Columnwise::Count && !call.masked && !keyed {
        let message = "`count` needs a mask, as in `count(x > 0)`, or a `key:`. `len` counts all the rows.";
        return Err(Problem::new(Code::BadCall, callee, message));
    }
    Ok(call)
}
